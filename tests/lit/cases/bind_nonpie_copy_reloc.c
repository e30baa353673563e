// A non-PIE program holds copies of libc variables and knows libc functions by their PLT
// addresses. A careless clone binds to libc's originals or overflows 32-bit addresses.
// flags: -no-pie -fno-pic
// expect: specialized
#include "case.h"
#include <time.h>
#include <unistd.h>

static u64 buckets[16];
int (*volatile printer)(const char *) = puts;

HOT u64 hot_copied(u64 x, unsigned rounds)
{
    buckets[x % 16]++;
    return mix(x, rounds) + optind + timezone + (printer == puts);
}

int main(void)
{
    u64 x = 1;
    optind = 2;
    REPEAT (WARM)
        x = hot_copied(x, ROUNDS);
    show("warm", x);

    // Let libc itself write to both copied variables.
    char *arguments[] = {"prog", "-a", "-b", NULL};
    CHECK(getopt(3, arguments, "ab") == 'b');
    CHECK(setenv("TZ", "ABC5", 1) == 0);
    tzset();
    REPEAT (TAIL)
        x = hot_copied(x, ROUNDS);
    show("tail", x);
    printf("optind %d, timezone %ld, bucket %lu\n", optind, timezone, buckets[x % 16]);
    return 0;
}
