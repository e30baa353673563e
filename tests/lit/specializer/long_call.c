// With the plugin a running loop is entered, in a stripped binary too. Without it, the report says what would help.
// RUN: %cc %packed -g %s -o %t && %kept --function hot_forever --guard ' == 7' -- %t '"specialized"'
// RUN: llvm-strip %t && %kept --function hot_forever --state specialized -- %t '"specialized"'
// RUN: %cc %stock %s -o %t && %kept --function hot_forever --reason LONG_CALL --clones 0 -- %t 'one long call'
#include "Inputs/drive.h"

static volatile int is_over;
static const char *awaited;

NOINLINE static void drive_look(void)
{
    is_over = !drive_goes_on("hot_forever", awaited, "", 0);
}

HOT u64 hot_forever(u64 divisor)
{
    u64 first = 0, rounds = 0, sum = 0;
    do {
        u64 x = 1;
        REPEAT (2000)
            x = stir(x, divisor);
        first = rounds++ ? first : x;
        sum += x;
        if (rounds % 256 == 0)
            drive_look();
    } while (!is_over);
    CHECK(sum == first * rounds);
    return first;
}

int main(int argc, char **argv)
{
    awaited = argv[1];
    show("hash", hot_forever(OPAQUE(7)));
}
