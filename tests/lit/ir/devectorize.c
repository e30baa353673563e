// RUN: %cc -O2 -S -emit-llvm %s -o %t.ll
// RUN: FileCheck --check-prefix=BUILT %s < %t.ll
// RUN: %transform %t.ll devectorize simplifycfg | FileCheck %s

// BUILT-LABEL: @scale(
// BUILT: store <4 x float>
// CHECK-LABEL: @scale(
// CHECK-NOT: x float>
// CHECK: store float
// CHECK-NOT: x float>
void scale(float *to, const float *from, long count)
{
    for (long i = 0; i < count; i++)
        to[i] = from[i] * 3;
}

// The second loop resumes where the first stopped, but is not its remainder. Its own vector loop is unrolled.
// CHECK-LABEL: @two_loops(
// CHECK: store i32 111
// CHECK: 222
void two_loops(int *restrict first, int *restrict second, long middle, long end)
{
    long i = 0;
    for (; i < middle; i++)
        first[i] = 111;
    long stop = i + (end & 15) + 1;
    do
        second[i] = 222;
    while (++i != stop);
}
