/* A mixing desk's equalizer: a cascade of recursive filters along each channel's row of samples.
   argv: channels bands frames blocks */
#include "../workloads/workload.h"

struct biquad {
    float b0, b1, b2, a1, a2, z1, z2;
};

static void filter(struct biquad *f, float *samples, int frames)
{
    float z1 = f->z1, z2 = f->z2;
    for (int i = 0; i < frames; i++) {
        float in = samples[i], out = f->b0 * in + z1;
        z1 = f->b1 * in - f->a1 * out + z2;
        z2 = f->b2 * in - f->a2 * out;
        samples[i] = out;
    }
    f->z1 = z1;
    f->z2 = z2;
}

KERNEL void equalize(struct biquad *filters, float *audio, int channels, int bands_, int frames_)
{
    const int bands = KNOWN(bands_, ARG2), frames = KNOWN(frames_, ARG3);
    for (int channel = 0; channel < KNOWN(channels, ARG1); channel++)
        for (int band = 0; band < bands; band++)
            filter(&filters[channel * bands + band], &audio[channel * frames], frames);
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    int channels = arg(argv, 1), bands = arg(argv, 2), frames = arg(argv, 3), size = channels * frames;
    float *input = random_floats(2 * size, 1), *knobs = random_floats(channels * bands, 2);
    float *audio = malloc(size * sizeof *audio);
    struct biquad *filters = malloc(channels * bands * sizeof *filters);
    for (int i = 0; i < channels * bands; i++)
        filters[i] = (struct biquad){1 + knobs[i] / 4, 2 * knobs[i], 0.6f, 2 * knobs[i], 0.7f};
    for (long block = arg(argv, 4); block > 0; block--) {
        memcpy(audio, input + block % size, size * sizeof *audio);
        equalize(filters, audio, channels, bands, frames);
    }
    print_checksum(audio, size * sizeof *audio);
}
