/* The specializer's small parts, each against a plain model on seeded input. */
#include "common/base/options.h"
#include "common/ir/value_map.h"
#include "specializer/profile/recorder.h"
#include "targets/x86_64/levels.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static void map_acts_as_an_array(void **state)
{
    (void)state;
    enum { KEYS = 3000 };
    static double model[KEYS];
    struct value_map map = {0};
    size_t count = 0;
    srandom(1);
    for (int step = 1; step < 10 * KEYS; step++) {
        size_t key = random() % KEYS;
        assert_true(map_get(&map, &model[key]) == model[key]);
        count += model[key] == 0;
        map_set(&map, &model[key], model[key] = step);
        assert_int_equal(map.count, count);
    }
    map_clear(&map);
    assert_true(map_get(&map, model) == 0);
    assert_null(map_get_pointer(&map, model));
}

static void observation_sums_up_its_values(void **state)
{
    (void)state;
    srandom(2);
    for (int trial = 0; trial < 2000; trial++) {
        struct observation seen = {0};
        uint64_t table[2 * MAX_TABLE_ENTRIES] = {0}, first = 0;
        bool known[COUNT_OF(table)] = {0}, constant = true, powers = true, conflicts = false;
        size_t offsets = 1 + random() % COUNT_OF(table), kinds = 1 + random() % 4, distinct = 0;
        for (long count = 1 + random() % 300, i = 0; i < count; i++) {
            size_t offset = random() % offsets;
            uint64_t value = random() % 200 ? (uint64_t)1 << (63 - offset % kinds) : (uint64_t)random() % 4;
            observe(&seen, value, (int64_t)offset - 9);
            first = i ? first : value;
            constant &= value == first;
            powers &= __builtin_popcountll(value) == 1;
            conflicts |= known[offset] && table[offset] != value;
            distinct += !known[offset];
            known[offset] = true;
            table[offset] = value;
        }
        assert_int_equal(is_constant(&seen), constant);
        assert_int_equal(seen.not_power_of_two, !powers);
        assert_int_equal(seen.not_table, conflicts || distinct > MAX_TABLE_ENTRIES);
        for (size_t i = 0; !seen.not_table && i < distinct; i++)
            assert_int_equal(seen.entries[i].value, table[seen.entries[i].offset + 9]);
    }
}

static void last_whole_word_decides_a_feature(void **state)
{
    (void)state;
    static const char *const names[] = {"avx", "avx2", "fma", "fma4", "avx512f", "avx512fp16", "no-avx"};
    srandom(3);
    for (int trial = 0; trial < 2000; trial++) {
        bool on[COUNT_OF(names)] = {0};
        char *list = format("%s", "");
        for (long left = random() % 8; left > 0; left--) {
            size_t name = random() % COUNT_OF(names);
            on[name] = random() % 2;
            char *longer = format("%s%s%c%s", list, *list ? "," : "", on[name] ? '+' : '-', names[name]);
            free(list);
            list = longer;
        }
        for (size_t name = 0; name < COUNT_OF(names); name++)
            assert_int_equal(has_feature(list, names[name]), on[name]);
        free(list);
    }
}

#define V2 "+cx16,+sahf,+popcnt,+sse3,+sse4.1,+sse4.2,+ssse3"
#define V3 ",+avx,+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+movbe,+xsave"
#define V4 ",+avx512f,+avx512bw,+avx512cd,+avx512dq,+avx512vl"

static void a_level_needs_all_below_it(void **state)
{
    (void)state;
    assert_int_equal(level_of(""), LEVEL_BASELINE);
    assert_int_equal(level_of(V2), LEVEL_V2);
    assert_int_equal(level_of(V2 V3), LEVEL_V3);
    assert_int_equal(level_of(V2 V3 V4), LEVEL_V4);
    assert_int_equal(level_of(V2 V4), LEVEL_V2);
    assert_int_equal(level_of(V2 V3 V4 ",-popcnt"), LEVEL_BASELINE);

    assert_null(option_set("level", "baseline"));
    assert_string_equal(clone_target()->cpu, "x86-64");
    assert_string_equal(clone_target()->features, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_acts_as_an_array),
        cmocka_unit_test(observation_sums_up_its_values),
        cmocka_unit_test(last_whole_word_decides_a_feature),
        cmocka_unit_test(a_level_needs_all_below_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
