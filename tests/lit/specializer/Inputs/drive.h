// Repeats work for as long as the JIT takes to act on it, however busy the machine is. drivers.ini keeps the
// callers out of the way, so that each hot function is its own root.
#include "../../cases/repeat.h"

#define SPECIALIZED "\"state\": \"specialized\""

// Whether the function's part of the report has both texts. A plain run has no report to wait for.
static int drive_is_reported(const char *function, const char *state, const char *text)
{
    char *report = read_report();
    if (!report)
        return 1;
    for (char *part = strstr(report, "\"name\""), *next; part; part = next) {
        if ((next = strstr(part + 1, "\"name\"")))
            next[-1] = 0;
        const char *name = strstr(part, function);
        if (name && name < strchr(part, '\n') && strstr(part, state) && strstr(part, text))
            return 1;
    }
    return 0;
}

static int drive_goes_on(const char *function, const char *state, const char *text, clock_t start)
{
    if (drive_is_reported(function, state, text))
        return 0;
    if (clock() - start < 5 * CLOCKS_PER_SEC)
        return 1;
    printf("%s never had %s and %s\n", function, state, text);
    return 0;
}

// Evaluates `round`, which must always give the same, until the report says this of the function.
#define UNTIL(function, state, text, round)                      \
    do {                                                         \
        clock_t start_ = clock();                                \
        u64 first_ = (round);                                    \
        do                                                       \
            for (clock_t lap_ = clock(); clock() - lap_ < 2000;) \
                for (int again_ = 0; again_ < 16; again_++)      \
                    CHECK((round) == first_);                    \
        while (drive_goes_on(function, state, text, start_));    \
        show(function, first_);                                  \
    } while (0)

#define UNTIL_GUARD(function, guard, round) UNTIL(function, SPECIALIZED, guard, round)

static inline __attribute__((always_inline)) u64 stir(u64 x, u64 divisor)
{
    return x * 0x9e3779b97f4a7c15 + (x >> 32) % divisor + 1;
}

#define DEFINE_STIRRING(name, steps) \
    HOT u64 name(u64 divisor)        \
    {                                \
        u64 x = 1;                   \
        REPEAT (steps)               \
            x = stir(x, divisor);    \
        return x;                    \
    }
