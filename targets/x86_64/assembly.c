#include "targets/target.h"

#include <regex.h>
#include <stdlib.h>

#define BLANK "[ \t]*"
#define BREAK "[ \t\n;]*"
#define OPERAND BLANK "\\$([0-9]+|\\{[0-9]+:[bwkq]\\}|\\$(0x)?[0-9a-f]+)" BLANK
#define FENCES "(" BREAK "(pause|nop|rep|[mls]fence))*"
#define ARITHMETIC                                                                                         \
    "(xadd|xchg|cmpxchg|inc|dec|add|sub|and|or|xor|bswap|ro[lr]|sh[lr]|sar|sh[lr]d|i?mul|bs[fr]|[lt]zcnt|" \
    "popcnt)[bwlq]?"
#define PREFETCH "prefetch(t[012]|nta|w)"
/* A test of the flags reads no operand, so it needs no early clobber. */
#define FLAG_TEST "(" BREAK "set[a-z]{1,3}" OPERAND ")?"

bool target_can_copy_assembly(const char *text)
{
    static regex_t pattern;
    if (!pattern.re_nsub && regcomp(&pattern,
                                    "^(" FENCES "|" BREAK "(lock" BREAK ")?(" ARITHMETIC "|" PREFETCH
                                    ")" OPERAND "(," OPERAND ")*" FLAG_TEST ")" BREAK "$",
                                    REG_EXTENDED | REG_NOSUB))
        abort();
    return regexec(&pattern, text, 0, NULL, 0) == 0;
}
