#pragma once

/* The symbol as source spells it; a C name comes back unchanged. The caller frees it. */
char *demangle(const char *symbol);
