/* A network's weight update reads one field of each neuron. -DPACK, which copies them once, shows the gain.
 */
#include <stdio.h>
struct neuron {
    unsigned first, last;
    float sum, value, steepness;
    int function;
};
struct neuron below[65], above[32];
float slopes[65 * 32], errors[32];

__attribute__((noinline)) void update(float *slopes, const struct neuron *below, const struct neuron *above,
                                      int n)
{
#ifdef PACK
    float values[65];
    for (unsigned i = 0; i < above->last - above->first; i++)
        values[i] = below[i].value;
#define VALUE(i) values[i]
#else
#define VALUE(i) below[i].value
#endif
    for (int k = 0; k < n; k++) {
        float error = errors[k], *row = slopes + above[k].first;
        for (unsigned i = 0, count = above[k].last - above[k].first; i != count; i++)
            row[i] += error * VALUE(i);
    }
}

int main(int argc, char **argv)
{
    for (int k = 0; k < 32; k++)
        above[k].first = 65 * k, above[k].last = 65 * k + 65, errors[k] = k;
    for (int r = 0; r < 3000000; r++)
        below[r % 65].value = r % 3 - 1, update(slopes, below, above, 31 + argc);
    printf("%f\n", slopes[99]);
}
