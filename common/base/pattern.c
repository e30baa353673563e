#include "common/base/pattern.h"

#include "common/base/demangle.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define ANONYMOUS "(anonymous namespace)::"

/* What a demangler prints that a mangled name only abbreviates. */
static const char abbreviated[] =
    "std allocator basic_string char_traits basic_istream basic_ostream basic_iostream anonymous namespace "
    "operator new delete co_await void bool unsigned signed wchar_t short __int long __float double decimal "
    "half __bf bfloat _Float _BitInt _Accum _Fract _Sat _Complex _Imaginary complex imaginary __vector pixel "
    "auto decltype nullptr_t const volatile restrict noexcept throw true false sizeof alignof typeid this "
    "static_cast dynamic_cast const_cast reinterpret_cast typename template requires struct union enum "
    "enable_if friend lambda unnamed default parm clone abi literal block invocation function non virtual "
    "covariant return thunk TLS init wrapper thread local initialization routine transaction for initializer "
    "module guard variable construction vtable typeinfo name reference temporary parameter object";

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Demangling costs microseconds, so most symbols are turned away by a search for one word. */
static char *find_anchor(const char *text)
{
    const char *best = "";
    size_t best_length = 0;
    for (const char *at = text; *at && *at != '[';) {
        size_t length = strspn(at, LETTERS);
        bool is_suffix = at > text && isdigit((uint8_t)at[-1]); /* of a literal, as in 3ull */
        if (length > best_length && length > 3 && !is_suffix &&
            !memmem(abbreviated, sizeof abbreviated, at, length)) {
            best = at;
            best_length = length;
        }
        at += length ? length : 1;
    }
    return format("%.*s", (int)best_length, best);
}

/* The brackets of operator[], [abi:cxx11] and (&) [3][4] are C++'s, not a glob's. */
static char *make_glob(const char *text)
{
    char *glob = allocate(strlen(text) + 1, 2), *end = glob;
    bool in_array = false;
    for (const char *at = text; *at; at++) {
        if (*at == '\\' && at[1]) {
            *end++ = *at++;
        } else if (*at == '[') {
            in_array = at > text && (at[-1] == ' ' || (in_array && at[-1] == ']'));
            if (in_array || at[1] == ']' || starts_with(at, "[abi:"))
                *end++ = '\\';
        }
        *end++ = *at;
    }
    return glob;
}

struct pattern pattern_compile(const char *text)
{
    const char *suffix = strstr(text, " [clone .");
    char *name = format("%.*s", (int)(suffix ? (size_t)(suffix - text) : strlen(text)), text);
    return (struct pattern){name, strpbrk(name, "*?[\\") ? make_glob(name) : NULL, find_anchor(name)};
}

static const char *find_parameters(const char *name)
{
    int depth = 0;
    for (const char *at = strrchr(name, ')'); at && at > name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (depth == 0)
            return at;
    }
    return strstr(name, REGION_NOTE) ? strstr(name, REGION_NOTE) : name + strlen(name);
}

static bool at_operator(const char *name, const char *at)
{
    size_t length = strlen("operator");
    return (at == name || at[-1] == ':' || at[-1] == ' ') && starts_with(at, "operator") &&
           !isalnum((uint8_t)at[length]) && at[length] != '_';
}

static void spell_out(struct spellings *name)
{
    /* What follows a dot is the compiler's: .llvm.123, .cold, .specialized.1. */
    char *stem = format("%.*s", (int)strcspn(name->symbol, "."), name->symbol);
    name->signature = name->full = demangle(stem);
    free(stem);
    const char *end = find_parameters(name->full), *at = name->full;
    bool has_return_type = end > at && end[-1] == '>'; /* only a template's is mangled */
    char *plain = name->plain = allocate(end - at + 1, 1);
    for (int round = 0, angle = 0; at < end && (round || angle || !at_operator(name->full, at)); at++) {
        if (starts_with(at, ANONYMOUS)) {
            at += strlen(ANONYMOUS) - 1;
            continue;
        }
        round += (*at == '(') - (*at == ')');
        angle += !round && (*at == '<' || *at == '[');
        if (*at == ' ' && !round && !angle && has_return_type) {
            name->signature = at + 1;
            plain = name->plain;
        } else if (!angle) {
            *plain++ = *at;
        }
        angle -= !round && (*at == '>' || *at == ']');
    }
    *(char *)mempcpy(plain, at, end > at ? end - at : 0) = 0;
    name->instance = format("%.*s", (int)(end - name->signature), name->signature);
}

static bool fits(const struct pattern *pattern, const char *spelling)
{
    return strcmp(pattern->text, spelling) == 0 ||
           (pattern->glob && fnmatch(pattern->glob, spelling, 0) == 0);
}

static bool fits_fortran(const struct pattern *pattern, struct spellings *name)
{
    if (!name->full) {
        name->full = demangle(name->symbol);
        name->plain = format("%.*s", (int)strcspn(name->full, "."), name->full);
    }
    const char *glob = pattern->glob ? pattern->glob : pattern->text;
    return fnmatch(glob, name->full, FNM_CASEFOLD) == 0 || fnmatch(glob, name->plain, FNM_CASEFOLD) == 0;
}

bool pattern_matches(const struct pattern *pattern, struct spellings *name)
{
    if (demangle_is_fortran(name->symbol))
        return fits(pattern, name->symbol) || fits_fortran(pattern, name);
    if (!strstr(name->symbol, pattern->anchor))
        return false;
    if (fits(pattern, name->symbol))
        return true;
    if (starts_with(pattern->text, "_Z"))
        return starts_with(name->symbol, pattern->text) && name->symbol[strlen(pattern->text)] == '.';
    if (!name->full)
        spell_out(name);
    /* Without the test for a space, solver::* would take in every template that returns a solver::Grid. */
    return fits(pattern, name->signature) || fits(pattern, name->instance) || fits(pattern, name->plain) ||
           (strchr(pattern->text, ' ') && fits(pattern, name->full));
}

void spellings_free(struct spellings *name)
{
    free(name->full);
    free(name->instance);
    free(name->plain);
}
