/* Long names, for a table. */
#pragma once
#include <stddef.h>

/* A demangled name within `width` bytes. It gives up its deepest template arguments first, then its
   parameters, its return type, the other template arguments, and last its start. "..." stands for what is
   left out. The caller frees it. */
char *short_name(const char *name, size_t width);
