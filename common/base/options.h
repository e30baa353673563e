/* Every option, in one table. Its key is the field's name with '-' for '_'. */
#pragma once
#include "common/base/base.h"

// clang-format off
#define OPTIONS(FLAG, NUMBER, CHOICE, PATH) \
    FLAG(only_listed, false, "Specialize only the functions listed as hot.") \
    FLAG(eager, false, "For testing: specialize every function on its first values, and keep slower clones.") \
    CHOICE(level, 0, "host|baseline|v2|v3|v4", "The highest x86-64 level that clones may use.") \
    FLAG(fast_math, false, "Specialize fast-math code too; its results may change.") \
    FLAG(fusion, true, "Apply the fusion rules that libraries declare.") \
    FLAG(check_fusion, false, "Compare each fused chain with its unfused form, and report differences.") \
    FLAG(builtins, true, "Replace C library calls with equivalents that can be inlined.") \
    FLAG(rehearse, true, "Check each clone against the original before it goes live.") \
    FLAG(trial, true, "Keep a clone only if it measures faster.") \
    FLAG(tune, true, "Try variants of clones that stay hot.") \
    CHOICE(unit, 0, "last|first|off", "When the hot functions are compiled together: after their own attempts, in place of them, or never.") \
    FLAG(share, true, "Let the ranks of a job on one host share their clones without a cache.") \
    NUMBER(hot_percent, 2, 1, 100, "The share of CPU time from which a function is hot.") \
    NUMBER(max_cases, 32, 1, 64, "Sets of argument values behind one dispatch, unless the function is listed as hot.") \
    NUMBER(max_probes, 4, 1, 16, "How often a function is probed as its values change.") \
    NUMBER(max_instructions, 20000, 10, 1000000, "The largest function that is compiled, in IR instructions.") \
    NUMBER(max_code_mb, 4, 1, 16, "Cap on generated code and data in the application.") \
    NUMBER(max_memory_mb, 1024, 64, 65536, "Cap on the data of one compile.") \
    NUMBER(max_compile_seconds, 20, 1, 3600, "Cap on the CPU time spent on one attempt at a function.") \
    NUMBER(max_cache_mb, 256, 1, 1048576, "Cap on the cache directory.") \
    CHOICE(counters, 0, "hardware|software|off", "The perf events that a report counts.") \
    FLAG(perf_map, false, "Name clones for perf in /tmp/perf-PID.map.") \
    PATH(jitdump, "Write the code of clones into this directory, for perf annotate.") \
    FLAG(debug, false, "Give gdb the names and source lines of clones.") \
    PATH(dump, "Write each clone's IR and assembly into this directory.") \
    CHOICE(inject, 0, "none|wrong-bold|wrong-all|wrong-nonzero|wrong-negative|slow|crash|hang", "For testing: spoil clones on purpose.")
// clang-format on

/* A choice holds the index of its word. */
enum { UNIT_LAST, UNIT_FIRST, UNIT_OFF };
enum { COUNTERS_HARDWARE, COUNTERS_SOFTWARE, COUNTERS_OFF };
enum {
    INJECT_NONE,
    INJECT_WRONG_BOLD,
    INJECT_WRONG_ALL,
    INJECT_WRONG_NONZERO,
    INJECT_WRONG_NEGATIVE,
    INJECT_SLOW,
    INJECT_CRASH,
    INJECT_HANG
};

struct options {
#define FLAG(name, ...) bool name;
#define NUMBER(name, ...) unsigned name;
#define PATH(name, ...) const char *name; /* NULL unless set */
    OPTIONS(FLAG, NUMBER, NUMBER, PATH)
#undef FLAG
#undef NUMBER
#undef PATH
};

/* Holds the defaults until config_load(). */
extern struct options options;

/* The table at run time, for the parser, the help and the manual. */
struct option_row {
    const char *field, *help;
    enum { OPTION_FLAG, OPTION_NUMBER, OPTION_CHOICE, OPTION_PATH } kind;
    size_t offset;
    unsigned initial, least, most;
    const char *words; /* of a flag or a choice: "a|b|c" */
};
extern const struct option_row option_rows[];
extern const size_t option_count;

/* The caller frees each of these. */
char *option_key(const struct option_row *row);
char *option_values(const struct option_row *row); /* "false|true", "1..64", "DIR" */
char *option_default(const struct option_row *row);

void options_reset(void);
const struct option_row *option_find(const char *key);

/* NULL, or what is wrong, which the caller frees. `value` is NULL where the key stands alone. */
char *option_set(const char *key, const char *value);
