/* Fitting a Chebyshev series: Clenshaw's recurrence for each sample, and one sum of squares over all of them,
   in order. argv: terms samples trials */
#include "../workloads/workload.h"

struct sample {
    double x, y, error;
};

KERNEL double chi_square(const double *c, int terms, const struct sample *samples, int count)
{
    double total = 0;
    for (int i = 0; i < KNOWN(count, ARG2); i++) {
        double x = samples[i].x, b1 = 0, b2 = 0;
        for (int k = KNOWN(terms, ARG1) - 1; k > 0; k--) {
            double b = 2 * x * b1 - b2 + c[k];
            b2 = b1;
            b1 = b;
        }
        double residual = (x * b1 - b2 + c[0] - samples[i].y) / samples[i].error;
        total += residual * residual;
    }
    return total;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    int terms = arg(argv, 1), count = arg(argv, 2);
    double *c = random_doubles(terms, 1), *noise = random_doubles(count, 2);
    struct sample *samples = malloc(count * sizeof *samples);
    for (int i = 0; i < count; i++) {
        double x = 2.0 * i / count - 1;
        samples[i] = (struct sample){x, 1 / (1 + 25 * x * x) + noise[i] / 100, 0.01 + x * x / 100};
    }
    double best = chi_square(c, terms, samples, count);
    uint64_t seed = 3;
    for (long trial = arg(argv, 3); trial > 0; trial--) {
        double *changed = &c[trial % terms], before = *changed;
        *changed += next_random(&seed) % 2001 / 1e4 - 0.1;
        double cost = chi_square(c, terms, samples, count);
        if (cost < best)
            best = cost;
        else
            *changed = before;
    }
    print_checksum(&best, sizeof best);
}
