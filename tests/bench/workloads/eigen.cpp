// Iterates M = I + 5e-5 (M + M^2) on an Eigen matrix of run-time size. argv: size steps
#include "workload.h"
#include <Eigen/Core>

#ifdef HAND
using Matrix = Eigen::Matrix<double, ARG1, ARG1>;
#else
using Matrix = Eigen::MatrixXd;
#endif

KERNEL void step(Matrix &m, const Matrix &identity)
{
    m = identity + 5e-5 * (m + m * m);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const long n = arg(argv, 1);
    Matrix identity = Matrix::Identity(n, n), m = Matrix::Ones(n, n);
    for (long steps = arg(argv, 2); steps > 0; steps--)
        step(m, identity);
    printf("%.12g\n", m.sum());
}
