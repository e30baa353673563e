/* The x86-64 levels, each building on the one before, and the machine that clones are compiled for. */
#pragma once
#include "common/base/base.h"

enum level { LEVEL_BASELINE, LEVEL_V2, LEVEL_V3, LEVEL_V4, LEVEL_COUNT };

struct target {
    enum level level;
    const char *cpu, *tune, *features; /* as LLVM spells them */
    unsigned vector_bits;
};

/* Whether a list such as "+avx,-fma" turns `feature` on. */
bool has_feature(const char *features, const char *feature);

/* The highest level that these features complete. */
enum level level_of(const char *features);

/* The host, capped by options.level. */
const struct target *clone_target(void);
