/* A pitch tracker's difference function. The window follows the pitch, so both sizes change on each call, and
   each lag has fewer terms than the one before. argv: longest_lag frames */
#include "../workloads/workload.h"

enum { SAMPLES = 1 << 16 };

KERNEL void differences(float *out, const float *window, int length, int lags)
{
    for (int lag = 1; lag < lags; lag++) {
        float sum = 0;
        for (int i = 0; i + lag < length; i++) {
            float step = window[i] - window[i + lag];
            sum += step * step;
        }
        out[lag] = sum / (length - lag);
    }
}

int main(int argc, char **argv)
{
    if (argc != 3 || arg(argv, 1) < 8 || arg(argv, 1) > SAMPLES / 8)
        return 2;
    int longest = arg(argv, 1), period = 1;
    float *signal = random_floats(SAMPLES, 1), *out = calloc(longest, sizeof *out), track[2] = {0};
    uint64_t seed = 2;
    for (long frame = arg(argv, 2); frame > 0; frame--) {
        int lags = longest / 2 + next_random(&seed) % (longest / 2), length = 2 * lags + period;
        differences(out, signal + frame * 160 % (SAMPLES / 2), length, lags);
        period = 1;
        for (int lag = 2; lag < lags; lag++)
            if (out[lag] < out[period])
                period = lag;
        track[0] += period;
        track[1] += out[period];
    }
    print_checksum(track, sizeof track);
}
