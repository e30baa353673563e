/* The chemistry step of a reacting-flow code: integrate a stiff mass-action network (A + B <=> C + D) in each
   cell, with CVODE's BDF method, dense solver and difference Jacobian. Usage: prog SPECIES CELLS */
#include "../driver.h"

#include <cvode/cvode.h>
#include <nvector/nvector_serial.h>
#include <sunlinsol/sunlinsol_dense.h>

struct reaction {
    int species[4];
    double forward, backward;
};
struct network {
    int count;
    struct reaction *reactions;
};

static int rates(double t, N_Vector concentration, N_Vector change, void *data)
{
    const struct network *net = data;
    double *y = N_VGetArrayPointer(concentration), *dy = N_VGetArrayPointer(change);
    N_VConst(0, change);
    for (const struct reaction *r = net->reactions; r < net->reactions + net->count; r++) {
        const int *s = r->species;
        double rate = r->forward * y[s[0]] * y[s[1]] - r->backward * y[s[2]] * y[s[3]];
        dy[s[0]] -= rate, dy[s[1]] -= rate, dy[s[2]] += rate, dy[s[3]] += rate;
    }
    return 0;
}

int main(int argc, char **argv)
{
    SUNContext context;
    if (argc != 3 || SUNContext_Create(NULL, &context))
        return 2;
    int n = atoi(argv[1]);
    struct network net = {2 * n, malloc(2 * n * sizeof(struct reaction))};
    for (struct reaction *r = net.reactions; r < net.reactions + net.count; r++) {
        for (int k = 0; k < 4; k++)
            r->species[k] = uniform() * n;
        r->forward = 1 << (int)(20 * uniform());
        r->backward = r->forward * uniform();
    }
    N_Vector y = N_VNew_Serial(n, context);
    SUNMatrix jacobian = SUNDenseMatrix(n, n, context);
    void *solver = CVodeCreate(CV_BDF, context);
    N_VConst(1, y);
    if (CVodeInit(solver, rates, 0, y) || CVodeSStolerances(solver, 1e-6, 1e-12) ||
        CVodeSetUserData(solver, &net) ||
        CVodeSetLinearSolver(solver, SUNLinSol_Dense(y, jacobian, context), jacobian) ||
        CVodeSetMaxNumSteps(solver, 5000))
        return 1;
    for (int cells = atoi(argv[2]); cells--;) {
        double t, *values = N_VGetArrayPointer(y);
        for (int i = 0; i < n; i++)
            values[i] = uniform();
        if (CVodeReInit(solver, 0, y) || CVode(solver, 1, y, &t, CV_NORMAL))
            return 1;
        fold(values, n);
    }
    printf("%016llx\n", (unsigned long long)sum);
    return 0;
}
