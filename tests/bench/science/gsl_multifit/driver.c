/* Linear regression with gsl_multifit_linear: an SVD of the design matrix, on GSL's own CBLAS.
   Usage: prog OBSERVATIONS PREDICTORS FITS */
#include "../driver.h"

#include <gsl/gsl_multifit.h>

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    size_t n = atoi(argv[1]), p = atoi(argv[2]);
    gsl_matrix *x = gsl_matrix_alloc(n, p), *covariance = gsl_matrix_alloc(p, p);
    gsl_vector *y = gsl_vector_alloc(n), *c = gsl_vector_alloc(p);
    gsl_multifit_linear_workspace *work = gsl_multifit_linear_alloc(n, p);
    for (int fits = atoi(argv[3]); fits--;) {
        for (size_t i = 0; i < n; i++) {
            double response = uniform(), predictor = 1, shared = uniform();
            for (size_t j = 0; j < p; j++, predictor = shared + uniform()) {
                gsl_matrix_set(x, i, j, predictor);
                response += predictor / (j + 1);
            }
            gsl_vector_set(y, i, response);
        }
        double chisq;
        if (gsl_multifit_linear(x, y, c, covariance, &chisq, work))
            return 1;
        fold(c->data, p);
        fold(covariance->data, p * p);
        fold(&chisq, 1);
    }
    printf("%016llx\n", (unsigned long long)sum);
    return 0;
}
