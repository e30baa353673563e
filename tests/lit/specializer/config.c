// `hot` picks the arguments, by name or position, and only-listed leaves the rest alone.
// RUN: %cc %stock -g %s -o %t
// RUN: printf '[functions]\nhot = hot_named on second\nhot = hot_numbered on 1\n[options]\nonly-listed = true\n' > %t.ini
// RUN: env AUTOJIT_CONFIG=%t.ini %kept --function hot_named --guard 'second == 5' --no-guard first \
// RUN:   --function hot_numbered --guard 'first == 3' --no-guard second --function hot_unlisted --reason NEVER --clones 0 -- %t
#include "Inputs/drive.h"

#define DEFINE(name, steps)                   \
    HOT u64 name(u64 first, u64 second)       \
    {                                         \
        u64 x = 1;                            \
        REPEAT (steps)                        \
            x = stir(stir(x, first), second); \
        return x;                             \
    }
DEFINE(hot_named, 1000)
DEFINE(hot_numbered, 1001)
DEFINE(hot_unlisted, 1002)

int main(void)
{
    UNTIL_GUARD("hot_named", "", hot_named(OPAQUE(3), OPAQUE(5)));
    UNTIL_GUARD("hot_numbered", "", hot_numbered(OPAQUE(3), OPAQUE(5)));
    UNTIL("hot_unlisted", "only-listed", "", hot_unlisted(OPAQUE(3), OPAQUE(5)));
}
