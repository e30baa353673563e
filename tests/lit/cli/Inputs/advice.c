// Programs that each meet one obstacle, unless FOLLOWED is defined. One runs for $SPELL ms of CPU time, or until the
// report holds $UNTIL, a clone of $UNTIL_CLONE_OF, or any clone.
#include "../../specializer/Inputs/drive.h"

#include <dlfcn.h>

#ifdef FOLLOWED
#define BODY HOT
#else
#define BODY static inline __attribute__((always_inline))
#endif

static volatile u64 sink;

NOINLINE static int goes_on(void)
{
    if (!read_report())
        return 0;
    if (getenv("SPELL"))
        return clock() < atol(getenv("SPELL")) * (CLOCKS_PER_SEC / 1000);
    if (getenv("UNTIL_CLONE_OF"))
        return drive_goes_on(getenv("UNTIL_CLONE_OF"), "", "\"guards\"", 0);
    return report_lacks(getenv("UNTIL") ?: "\"guards\"");
}

#define SHARES(X) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8)
#define DEFINE_SHARE(n) DEFINE_STIRRING(hot_share##n, 1000 + n)
#define CALL_SHARE(n) sink = hot_share##n(OPAQUE(7));
DEFINE_STIRRING(hot_divide, 1000)
DEFINE_STIRRING(hot_unused, 999)
SHARES(DEFINE_SHARE)

NOINLINE static void plain_round(void)
{
    sink = hot_divide(OPAQUE(7));
}

NOINLINE static void shares_round(void){SHARES(CALL_SHARE)}

NOINLINE static void library_round(void)
{
    static char text[1 << 16];
    sink = strspn(memset(text, 'a' + sink % 2, sizeof text - 1), "abc") + hot_divide(OPAQUE(7));
}

HOT u64 hot_cases(u64 x, u64 divisor)
{
    return (((x % divisor + x) * 5 % divisor + x) * 9 % divisor + x) * 3 % divisor + x * 7 + 1;
}

NOINLINE static void cases_round(void)
{
    static u64 state;
    REPEAT (200)
        sink = hot_cases(sink, 3 + 2 * (next_random(&state) % 40));
}

HOT u64 hot_brief(u64 x, int mode)
{
    switch (mode) {
    case 1:
        return sink = x * x;
    case 2:
        return sink + x;
    case 3:
        return ((x * x + 1) * x + 3) * x ^ x >> 9;
    default:
        return sink ^ x >> 3;
    }
}

NOINLINE void brief_round(void)
{
    u64 x = 1;
    int mode = OPAQUE(3);
    REPEAT (2000)
        x = hot_brief(x, mode);
    sink = x;
}

// Its divisor moves on to the next of three whenever a clone has won.
NOINLINE static void phases_round(void)
{
    static unsigned calls, wins;
    if (calls++ % 1000 == 0) {
        wins = 0;
        for (const char *at = read_report(); (at = strstr(at, "\"before\"")); at++)
            wins++;
    }
    sink = hot_divide(7 + 2 * (wins % 3));
}

HOT void hot_nothing(void)
{
    __asm__ volatile("");
}

NOINLINE void tiny_round(void)
{
    REPEAT (2000)
        hot_nothing();
}

BODY u64 hot_body(u64 x, u64 divisor)
{
    REPEAT (1000)
        x = stir(x, divisor);
    return x;
}

__attribute__((cold)) HOT void hot_long(u64 divisor)
{
    for (u64 round = 1; round % 512 || goes_on(); round++)
        sink = hot_body(round, divisor);
}

HOT u64 hot_fenced(u64 x, u64 divisor)
{
    __asm__("rol $3, %0; not %0" : "+r"(x));
    return hot_body(x, divisor);
}

NOINLINE static void fenced_round(void)
{
    sink = hot_fenced(sink, OPAQUE(7));
}

HOT u64 hot_strict(u64 x, u64 divisor)
{
#ifndef __FAST_MATH__
#pragma STDC FENV_ACCESS ON
#endif
    return hot_body(x, divisor) + (u64)((double)(x & 255) / 3);
}

NOINLINE static void strict_round(void)
{
    sink = hot_strict(sink, OPAQUE(7));
}

HOT float hot_floats(const float *values, int count)
{
    float sum = 0;
    REPEAT (count)
        sum += values[i];
    return sum;
}

NOINLINE static void floats_round(void)
{
    static float values[50000];
    values[sink % 4] = 1;
    sink = (u64)hot_floats(values, OPAQUE(50000));
}

NOINLINE static void reload_round(void)
{
    static unsigned calls;
    static void *library;
    library = library ? library : dlopen("./library.so", RTLD_NOW);
    sink = ((u64 (*)(u64))dlsym(library, "hot_divide"))(OPAQUE(7));
#ifndef FOLLOWED
    if (++calls % 3000 == 0)
        library = dlclose(library) ? library : NULL;
#endif
}

int main(int argc, char **argv)
{
#define ROUND(name) {#name, name##_round},
    static const struct {
        const char *name;
        void (*volatile round)(void);
    } rounds[] = {ROUND(plain) ROUND(shares) ROUND(library) ROUND(cases) ROUND(tiny) ROUND(fenced)
                      ROUND(brief) ROUND(phases) ROUND(strict) ROUND(floats) ROUND(reload)};
    if (strcmp(argv[1], "long") == 0)
        OPAQUE (&hot_long)(OPAQUE(7));
    for (size_t at = 0; at < sizeof rounds / sizeof *rounds; at++)
        while (strcmp(argv[1], rounds[at].name) == 0 && goes_on())
            REPEAT (200)
                rounds[at].round();
}
