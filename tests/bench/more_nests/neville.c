/* Polynomial interpolation by Neville's scheme. The caller passes in one workspace, which every point reuses
   for its triangular tableau. argv: nodes points repeats */
#include "../workloads/workload.h"

struct interpolant {
    int nodes;
    const double *x, *y;
};

static double evaluate(const struct interpolant *p, double at, double *work)
{
    const int n = KNOWN(p->nodes, ARG1);
    for (int i = 0; i < n; i++)
        work[i] = p->y[i];
    for (int level = 1; level < n; level++)
        for (int i = 0; i < n - level; i++)
            work[i] = ((at - p->x[i + level]) * work[i] + (p->x[i] - at) * work[i + 1]) /
                      (p->x[i] - p->x[i + level]);
    return work[0];
}

KERNEL void resample(const struct interpolant *p, const double *at, double *out, int points, double *work)
{
    for (int i = 0; i < KNOWN(points, ARG2); i++)
        out[i] = evaluate(p, at[i], work);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    int nodes = arg(argv, 1), points = arg(argv, 2);
    double *x = malloc(nodes * sizeof *x), *y = random_doubles(nodes, 1),
           *work = malloc(nodes * sizeof *work);
    double *at = random_doubles(points, 2), *out = calloc(points, sizeof *out);
    for (int i = 0; i < nodes; i++)
        x[i] = (double)i / (nodes - 1) - 0.5;
    for (long repeat = arg(argv, 3); repeat > 0; repeat--) {
        resample(&(struct interpolant){nodes, x, y}, at, out, points, work);
        y[repeat % nodes] = 0.25 + 1 / (2 + out[repeat % points] * out[repeat % points]);
    }
    print_checksum(out, points * sizeof *out);
}
