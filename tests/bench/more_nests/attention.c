/* One head of attention: each query scores every key into an array on the stack, normalizes the scores, and
   averages one value for each key. argv: keys depth batches */
#include "../workloads/workload.h"
#include <math.h>

enum { MAX_KEYS = 256, QUERIES = 512 };

/* (1 + x/256)^256, which is near enough to exp(x) for a softmax. */
static float fast_exp(float x)
{
    x = 1 + x / 256;
    for (int i = 0; i < 8; i++)
        x *= x;
    return x;
}

KERNEL void attend(float *out, const float *queries, const float *keys, const float *values, int count_,
                   int depth_)
{
    const int count = KNOWN(count_, ARG1), depth = KNOWN(depth_, ARG2);
    for (int q = 0; q < QUERIES; q++) {
        float scores[MAX_KEYS], best = -INFINITY, total = 0, mixed = 0;
        for (int k = 0; k < count; k++) {
            float dot = 0;
            for (int d = 0; d < depth; d++)
                dot += queries[q * depth + d] * keys[k * depth + d];
            scores[k] = dot;
            if (dot > best)
                best = dot;
        }
        for (int k = 0; k < count; k++) {
            scores[k] = fast_exp(scores[k] - best);
            total += scores[k];
        }
        for (int k = 0; k < count; k++)
            mixed += scores[k] / total * values[k];
        out[q] = mixed;
    }
}

int main(int argc, char **argv)
{
    if (argc != 4 || arg(argv, 1) > MAX_KEYS)
        return 2;
    int count = arg(argv, 1), depth = arg(argv, 2);
    float *queries = random_floats(QUERIES * depth, 1), *keys = random_floats(count * depth, 2);
    float *values = random_floats(count, 3), *out = calloc(QUERIES, sizeof *out);
    for (long batch = arg(argv, 3); batch > 0; batch--) {
        attend(out, queries, keys, values, count, depth);
        keys[batch % (count * depth)] = out[batch % QUERIES];
    }
    print_checksum(out, QUERIES * sizeof *out);
}
