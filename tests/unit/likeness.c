#include "specializer/replay/likeness.h"
#include "tests/unit/chance.h"

enum { WORDS = 32, ROUNDS = 200, TERMS = 500 };

union block {
    double wide[WORDS];
    float narrow[2 * WORDS];
    uint64_t words[WORDS];
    uint32_t halves[2 * WORDS];
    uint8_t bytes[WORDS * sizeof(uint64_t)];
};

/* As a rehearsal compares them. */
static bool are_alike(enum likeness likeness, const union block *expected, const union block *found)
{
    for (size_t i = 0; i < WORDS; i++)
        if (expected->words[i] != found->words[i] &&
            !words_are_alike(likeness, expected->bytes, found->bytes, sizeof *found, i * sizeof(uint64_t)))
            return false;
    return true;
}

static void only_the_sign_of_a_nan_is_free(void **state)
{
    (void)state;
    static const union block pairs[][2] = {{{.wide = {NAN}}, {.wide = {-NAN}}},
                                           {{.narrow = {NAN, 2}}, {.narrow = {-NAN, 2}}},
                                           {{.narrow = {2, -NAN}}, {.narrow = {2, NAN}}}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        assert_false(are_alike(LIKE_EXACTLY, &pairs[i][0], &pairs[i][1]));
        assert_true(are_alike(LIKE_NANS, &pairs[i][0], &pairs[i][1]));
        assert_true(are_alike(LIKE_ROUNDING, &pairs[i][0], &pairs[i][1]));
    }
    static const union block unlike[][2] = {{{.wide = {0.0}}, {.wide = {-0.0}}},
                                            {{.wide = {1}}, {.wide = {1 + 0x1p-52}}},
                                            {{.words = {UINT64_MAX}}, {.words = {INT64_MAX}}},
                                            {{.narrow = {NAN, 2}}, {.narrow = {-NAN, 3}}}};
    for (size_t i = 0; i < COUNT_OF(unlike); i++)
        assert_false(are_alike(LIKE_NANS, &unlike[i][0], &unlike[i][1]));
}

static void rounding_explains_no_nan_or_infinity(void **state)
{
    (void)state;
    static const double values[] = {1.5, NAN, INFINITY, -INFINITY};
    for (size_t i = 0; i < COUNT_OF(values) * COUNT_OF(values); i++) {
        union block expected = {.wide = {values[i / 4], INFINITY}},
                    found = {.wide = {values[i % 4], INFINITY}};
        assert_int_equal(are_alike(LIKE_ROUNDING, &expected, &found), i / 4 == i % 4);
    }
}

/* Sums of terms of either sign, so that some cancel. */
static void add_up(union block *forwards, union block *backwards, bool is_narrow)
{
    double scale = chance_between(1e-20, 1e20), terms[TERMS];
    *forwards = *backwards = (union block){0};
    for (int sum = 0; sum < (is_narrow ? 2 * WORDS : WORDS); sum++) {
        for (int i = 0; i < TERMS; i++)
            terms[i] = scale * (drand48() - 0.5);
        for (int i = 0; i < TERMS; i++)
            if (is_narrow) {
                forwards->narrow[sum] += (float)terms[i];
                backwards->narrow[sum] += (float)terms[TERMS - 1 - i];
            } else {
                forwards->wide[sum] += terms[i];
                backwards->wide[sum] += terms[TERMS - 1 - i];
            }
    }
}

static void another_order_of_a_sum_is_rounding(void **state)
{
    (void)state;
    for (unsigned round = 0; round < ROUNDS; round++) {
        union block expected, found;
        add_up(&expected, &found, round % 2);
        assert_true(are_alike(LIKE_ROUNDING, &expected, &found));
        assert_false(are_alike(LIKE_NANS, &expected, &found));
    }
}

/* The lower of two floats lies where a double's last digits would, so one wrong float alone may pass. */
static void a_wrong_index_is_not_rounding(void **state)
{
    (void)state;
    for (unsigned round = 0; round < ROUNDS; round++) {
        union block wide, narrow;
        double scale = chance_between(1e-20, 1e20);
        for (int i = 0; i < 2 * WORDS; i++) {
            wide.wide[i / 2] = scale * (0.5 + drand48());
            narrow.narrow[i] = (float)(scale * (0.5 + drand48()));
        }
        size_t at = lrand48() % (WORDS - 1);
        union block found = wide;
        found.wide[at] = found.wide[at + 1];
        assert_true(!are_alike(LIKE_ROUNDING, &wide, &found) ||
                    fabs(wide.wide[at] - found.wide[at]) < scale / 100);
        found = narrow;
        memmove(found.narrow + at, found.narrow + at + 1, 4 * sizeof(float));
        assert_false(are_alike(LIKE_ROUNDING, &narrow, &found));
    }
}

static void counters_and_pointers_do_not_round(void **state)
{
    (void)state;
    for (unsigned round = 0; round < ROUNDS; round++)
        for (size_t kind = 0; kind < 3; kind++) {
            union block expected, found;
            for (int i = 0; i < WORDS; i++)
                expected.wide[i] = 0.5 + drand48();
            uint64_t count = lrand48() % 100000, pointer = 0x7f0000000000 + 16 * lrand48();
            expected.words[5] = kind == 0 ? count : kind == 1 ? count << 32 | 7 : pointer;
            found = expected;
            found.words[5] += kind == 0 ? 1 : kind == 1 ? 1ULL << 32 : 8;
            assert_false(are_alike(LIKE_ROUNDING, &expected, &found));
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SEEDED(only_the_sign_of_a_nan_is_free),     SEEDED(rounding_explains_no_nan_or_infinity),
        SEEDED(another_order_of_a_sum_is_rounding), SEEDED(a_wrong_index_is_not_rounding),
        SEEDED(counters_and_pointers_do_not_round),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
