// A program's own vector loop and scalar tail look like those of LLVM, but they round differently: the vectors
// multiply by a reciprocal. Neither may do the other's work. The first data are exact either way.
// expect: specialized
#include "late.h"

enum { COUNT = 1003 };

typedef float quad __attribute__((vector_size(16), aligned(4)));

HOT u64 hot_scale(float *restrict out, const float *restrict in, long count, float divisor, unsigned rounds)
{
    long i = 0;
    if (count >= 4)
#pragma clang loop unroll(disable)
        for (; i != (count & -4); i += 4)
            *(quad *)&out[i] = *(const quad *)&in[i] * (1 / divisor);
#pragma clang loop vectorize(disable) unroll(disable)
    for (; i < count; i++)
        out[i] = in[i] / divisor;
    return churn(1, rounds);
}

static u64 step(long ticket)
{
    static float in[COUNT], out[COUNT];
    if (ticket < 0)
        REPEAT (COUNT)
            in[i] = i + 0.1f;
    u64 x = hot_scale(out, in, OPAQUE(COUNT), OPAQUE(3.0f), ROUNDS);
    return ticket < 0 ? hash_of(out, sizeof out) : x;
}

int main(void)
{
    early_then_late(step);
}
