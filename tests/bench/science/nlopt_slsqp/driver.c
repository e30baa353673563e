/* Long-only mean-variance portfolios with NLopt's SLSQP (also SciPy's default for constrained problems).
   Usage: prog ASSETS PORTFOLIOS */
#include "../driver.h"

#include "nlopt.h"

struct market {
    double *covariance, *mean;
};

static double risk(unsigned n, const double *x, double *gradient, void *data)
{
    const struct market *market = data;
    double total = 0;
    for (unsigned i = 0; i < n; i++) {
        double exposure = 0;
        for (unsigned j = 0; j < n; j++)
            exposure += market->covariance[i * n + j] * x[j];
        total += x[i] * (exposure - market->mean[i]);
        if (gradient)
            gradient[i] = 2 * exposure - market->mean[i];
    }
    return total;
}

static double budget(unsigned n, const double *x, double *gradient, void *data)
{
    double total = -1;
    for (unsigned i = 0; i < n; i++)
        total += x[i];
    for (unsigned i = 0; gradient && i < n; i++)
        gradient[i] = 1;
    return total;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int n = atoi(argv[1]);
    struct market market = {malloc(n * n * sizeof(double)), malloc(n * sizeof(double))};
    double *x = malloc(n * sizeof(double)), *beta = malloc(n * sizeof(double)), best;
    nlopt_opt opt = nlopt_create(NLOPT_LD_SLSQP, n);
    nlopt_set_min_objective(opt, risk, &market);
    nlopt_add_equality_constraint(opt, budget, NULL, 1e-10);
    nlopt_set_lower_bounds1(opt, 0), nlopt_set_upper_bounds1(opt, 0.1), nlopt_set_ftol_rel(opt, 1e-9);
    for (int portfolios = atoi(argv[2]); portfolios--;) {
        for (int i = 0; i < n; i++)
            beta[i] = 0.5 + uniform(), market.mean[i] = 0.1 * uniform(), x[i] = 1.0 / n;
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                market.covariance[i * n + j] = 0.04 * beta[i] * beta[j] + (i == j ? 0.1 + uniform() : 0);
        if (nlopt_optimize(opt, x, &best) < 0)
            return 1;
        fold(x, n);
    }
    printf("%016llx\n", (unsigned long long)sum);
    return 0;
}
