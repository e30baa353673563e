#include "targets/x86_64/levels.h"

#include "common/base/options.h"

#include <llvm-c/TargetMachine.h>
#include <string.h>
#include <sys/param.h>

static const struct {
    const char *cpu;
    unsigned vector_bits;
    const char *adds[10];
} levels[LEVEL_COUNT] = {
    [LEVEL_BASELINE] = {"x86-64", 128, {"cmov", "cx8", "fxsr", "mmx", "sse", "sse2"}},
    [LEVEL_V2] = {"x86-64-v2", 128, {"cx16", "sahf", "popcnt", "sse3", "sse4.1", "sse4.2", "ssse3"}},
    [LEVEL_V3] = {"x86-64-v3", 256, {"avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"}},
    [LEVEL_V4] = {"x86-64-v4", 512, {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"}},
};

bool has_feature(const char *features, const char *feature)
{
    size_t length = strlen(feature);
    bool on = false;
    for (const char *at = features; (at = strstr(at, feature)); at++)
        if (at > features && (at[length] == ',' || !at[length]) && strchr("+-", at[-1]) &&
            (at - 1 == features || at[-2] == ','))
            on = at[-1] == '+';
    return on;
}

enum level level_of(const char *features)
{
    for (enum level level = LEVEL_V2; level < LEVEL_COUNT; level++)
        for (const char *const *feature = levels[level].adds; *feature; feature++)
            if (!has_feature(features, *feature))
                return level - 1;
    return LEVEL_V4;
}

const struct target *clone_target(void)
{
    static struct target target;
    if (target.cpu)
        return &target;
    target.cpu = target.tune = LLVMGetHostCPUName();
    target.features = LLVMGetHostCPUFeatures();
    target.level = level_of(target.features);
    if (options.level) {
        target.level = MIN(target.level, options.level - 1);
        target.cpu = levels[target.level].cpu;
        target.features = "";
    }
    target.vector_bits = levels[target.level].vector_bits;
    return &target;
}
