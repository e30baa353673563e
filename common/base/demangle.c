#include "common/base/demangle.h"
#include "common/base/base.h"

#include <ctype.h>
#include <search.h>
#include <stdlib.h>

#define FORTRAN_NAME "abcdefghijklmnopqrstuvwxyz0123456789_$"

/* The C++ runtime's, from the Itanium ABI; its header is C++ only. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
char *__cxa_demangle(const char *mangled, char *buffer, size_t *length, int *status);

static void *fortran_externals; /* a tree of names */

static int compare_stems(const void *left, const void *right)
{
    size_t a = strcspn(left, "."), b = strcspn(right, ".");
    return a == b ? memcmp(left, right, a) : a < b ? -1 : 1;
}

static bool is_noted(const char *symbol)
{
    return tfind(symbol, &fortran_externals, compare_stems);
}

void demangle_note_fortran(const char *symbol)
{
    size_t length = strspn(symbol, FORTRAN_NAME);
    if (islower((uint8_t)*symbol) && !symbol[length] && symbol[length - 1] == '_' && !is_noted(symbol))
        tsearch(format("%s", symbol), &fortran_externals, compare_stems);
}

bool demangle_is_fortran(const char *symbol)
{
    return strncmp(symbol, "_Q", 2) == 0 || is_noted(symbol);
}

/* After _Q, each capital starts a name in lower case: a Module, a Submodule, a host (F; nameless for the main
   program) or a numbered Block, and last a Procedure, a variable (E) or a constant (EC). NULL for the rest,
   which the compiler made for itself. */
static char *demangle_flang(const char *symbol)
{
    if (demangle_is_main(symbol) || strncmp(symbol, "_QQmain.", strlen("_QQmain.")) == 0)
        return format("%s", symbol + strlen("_QQ"));
    char *text = allocate(strlen(symbol), sizeof "main::"), *end = text;
    for (const char *at = symbol + strlen("_Q"); *at && strchr("MSFBPE", *at);) {
        char tag = *at++;
        at += tag == 'E' && *at == 'C';
        size_t length = strspn(at, FORTRAN_NAME);
        if (tag == 'P' || tag == 'E') {
            if (!length || (at[length] && at[length] != '.'))
                break;
            stpcpy(end, at);
            return text;
        }
        if (tag != 'B')
            end = stpcpy(length ? mempcpy(end, at, length) : stpcpy(end, "main"), "::");
        at += length;
    }
    free(text);
    return NULL;
}

/* The prefix, two numbers that identify the file, the function's symbol, and _l with the line. The parts of
   a parallel region add suffixes. */
static char *demangle_region(const char *symbol)
{
    const char *function = strchr(symbol + strlen(REGION_PREFIX), '_'), *line = NULL;
    function = function ? strchr(function + 1, '_') : NULL;
    for (const char *at = function; at && *at && *at != '.'; at++)
        if (at > function && at[0] == '_' && at[1] == 'l' && isdigit((uint8_t)at[2]))
            line = at;
    if (!line)
        return NULL;
    char *mangled = format("%.*s", (int)(line - function - 1), function + 1), *name = demangle(mangled);
    const char *suffix = strrchr(line, '.');
    char *text = format("%s" REGION_NOTE " at line %lu]%s%s%s", name, strtoul(line + strlen("_l"), NULL, 10),
                        suffix ? " [clone " : "", suffix ? suffix : "", suffix ? "]" : "");
    free(mangled);
    free(name);
    return text;
}

char *demangle(const char *symbol)
{
    char *text = NULL;
    int stem = (int)strcspn(symbol, ".");
    /* Without the prefix, a C function named `f` would be read as the type `float`. */
    if (strncmp(symbol, "_Z", 2) == 0)
        text = __cxa_demangle(symbol, NULL, NULL, NULL);
    else if (strncmp(symbol, "_Q", 2) == 0)
        text = demangle_flang(symbol);
    else if (strncmp(symbol, REGION_PREFIX, strlen(REGION_PREFIX)) == 0)
        text = demangle_region(symbol);
    else if (is_noted(symbol))
        text = format("%.*s%s", stem - 1, symbol, symbol + stem);
    return text ? text : format("%s", symbol);
}
