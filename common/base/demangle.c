#include "common/base/demangle.h"
#include "common/base/base.h"

#include <string.h>

/* The C++ runtime's, from the Itanium ABI; its header is C++ only. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
char *__cxa_demangle(const char *mangled, char *buffer, size_t *length, int *status);

char *demangle(const char *symbol)
{
    /* Without the prefix, a C function named `f` would be read as the type `float`. */
    char *text = strncmp(symbol, "_Z", 2) == 0 ? __cxa_demangle(symbol, NULL, NULL, NULL) : NULL;
    return text ? text : format("%s", symbol);
}
