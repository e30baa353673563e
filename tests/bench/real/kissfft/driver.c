/* A spectral filter over overlapping windows, with KISS FFT's real transforms. argv: size windows */
#include "../../workloads/workload.h"
#include <kiss_fftr.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int size = arg(argv, 1), bins = size / 2 + 1;
    kiss_fftr_cfg forward = kiss_fftr_alloc(size, 0, NULL, NULL),
                  inverse = kiss_fftr_alloc(size, 1, NULL, NULL);
    float *signal = malloc(16 * size * sizeof *signal), *window = malloc(size * sizeof *window);
    kiss_fft_cpx *spectrum = malloc(bins * sizeof *spectrum);
    uint64_t seed = 1;
    double energy = 0;
    for (int i = 0; i < 16 * size; i++)
        signal[i] = next_random(&seed) % 2001 / 1000.0f - 1;
    for (long left = arg(argv, 2); left > 0; left--) {
        kiss_fftr(forward, signal + next_random(&seed) % (15 * size), spectrum);
        memset(spectrum + bins / 2, 0, (bins - bins / 2) * sizeof *spectrum);
        kiss_fftri(inverse, spectrum, window);
        energy += fabs(window[left % size]);
    }
    print_checksum(&energy, sizeof energy);
}
