/* A decimating FIR filter over interleaved audio, in packets of varying length. argv: taps channels factor
 * packets */
#include "../workloads/workload.h"

enum { FRAMES = 4096 };

KERNEL void decimate(const int16_t *in, int16_t *DISJOINT out, int frames, const int16_t *coefficients,
                     int taps, int channels, int factor)
{
    taps = KNOWN(taps, ARG1), channels = KNOWN(channels, ARG2), factor = KNOWN(factor, ARG3);
    for (int frame = 0; frame < frames / factor; frame++)
        for (int channel = 0; channel < channels; channel++) {
            int sum = 0;
            for (int tap = 0; tap < taps; tap++)
                sum += coefficients[tap] * in[(frame * factor + tap) * channels + channel];
            out[frame * channels + channel] = sum >> 12;
        }
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    int taps = arg(argv, 1), channels = arg(argv, 2), factor = arg(argv, 3);
    size_t samples = (size_t)(FRAMES + taps) * channels;
    int16_t *in = malloc(samples * sizeof *in), *out = calloc(samples, sizeof *out), coefficients[taps];
    uint64_t seed = 1, sum = 0;
    for (size_t i = 0; i < samples; i++)
        in[i] = next_random(&seed);
    for (int tap = 0; tap < taps; tap++)
        coefficients[tap] = next_random(&seed) % (4096 / taps);
    for (long packet = arg(argv, 4); packet > 0; packet--) {
        int start = next_random(&seed) % 1024, frames = 1024 + next_random(&seed) % 2048;
        decimate(in + start * channels, out, frames, coefficients, taps, channels, factor);
        sum = sum * 31 + out[packet % 256];
    }
    print_checksum(&sum, sizeof sum);
}
