/* Seeded chance for invented histories. Each test starts from the same seed, whatever ran before it. */
#pragma once
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#define SEEDED(test) cmocka_unit_test_setup(test, chance_reset)

#define assert_at_most(value, most) chance_check(#value, value, -INFINITY, most, __FILE__, __LINE__)
#define assert_at_least(value, least) chance_check(#value, value, least, INFINITY, __FILE__, __LINE__)

static inline void chance_check(const char *text, double value, double least, double most, const char *file,
                                int line)
{
    if (!(value >= least && value <= most))
        fail_msg("%s:%d: %s is %g, not within %g to %g", file, line, text, value, least, most);
}

static inline int chance_reset(void **state)
{
    (void)state;
    srand48(1);
    return 0;
}

static inline bool chance_of(double probability)
{
    return drand48() < probability;
}

/* Every order of magnitude is as likely. */
static inline double chance_between(double least, double most)
{
    return least * pow(most / least, drand48());
}

/* A log-normal factor around 1. */
static inline double chance_noise(double deviation)
{
    double radius = sqrt(-2 * log(1 - drand48()));
    return exp(deviation * radius * cos(2 * M_PI * drand48()));
}
