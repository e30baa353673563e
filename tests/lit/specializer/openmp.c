// What a parallel region captures is guarded, and changes between regions and at a barrier within one.
// RUN: %cc %stock -g -fopenmp %s -o %t && env OMP_WAIT_POLICY=passive %kept -- %t
#include "Inputs/drive.h"

NOINLINE static u64 hot_region(u64 divisor, u64 when)
{
    u64 sum = 0;
#pragma omp parallel num_threads(2) reduction(+ : sum)
    for (u64 half = 0; half < 2; half++) {
#pragma omp for schedule(static) nowait
        for (int item = 0; item < 16; item++) {
            u64 x = item;
            REPEAT (2000)
                x = stir(x, divisor);
            sum += x;
        }
        if (half == when) {
#pragma omp barrier
#pragma omp single
            divisor++;
        }
    }
    return sum;
}

int main(void)
{
    u64 never = 2;
    UNTIL_GUARD("omp_outlined", "divisor == 7", hot_region(OPAQUE(7), never++));
    show("during", hot_region(OPAQUE(7), 0));
    show("between", hot_region(OPAQUE(9), never));
}
