// What a GPU kernel's clone looks like, and which kernels are declined. This needs neither a GPU nor a toolkit.
// RUN: build() { %cxx -w -x cuda --cuda-device-only --cuda-gpu-arch=sm_80 -nogpuinc -nogpulib %s "$@"; }
// RUN: build %packed -c -emit-llvm -o %t.bc
// RUN: clone() { %build/tests/tools/specialize_kernel %t.bc "$@"; }

// The plugin changes no instruction of the original.
// RUN: code() { build "$@" -S -o - | sed -n '/\.entry/,$p' | grep -v 'callseq\|prototype_'; }
// RUN: code -O2 > %t.thin && code %packed | diff %t.thin -

#define KERNEL extern "C" __attribute__((global)) void
#define THREAD __nvvm_read_ptx_sreg_tid_x()

// RUN: clone sums 64 0 1 0 1 3 7 | FileCheck %s --check-prefix=SUMS
// SUMS: {{^}}simpler
// SUMS-NEXT: blockDim == (64, 1, 1)
// SUMS-NEXT: arg3 == 3
// SUMS-NEXT: arg4 == 7
// SUMS-LABEL: .entry autojit_clone
// SUMS: .reqntid 64, 1, 1
// SUMS-NOT: {{bra|rem\.}}
// SUMS-COUNT-3: fma.rn.f32
// SUMS-NOT: {{bra|fma}}
// SUMS: ret;
// SUMS-LABEL: .entry autojit_checked
// SUMS: globaltimer
KERNEL sums(float *out, const float *in, int width, int period)
{
    float sum = 0;
    for (int k = 0; k < width; k++)
        sum += in[(THREAD + k) % period] * in[k];
    out[THREAD] = sum;
}

// Of two products the back end fuses one, and the clone the same: here the second, which has fewer uses.
// RUN: FileCheck %s --check-prefix=FUSED < %t.thin
// RUN: clone two_products 1 0 1 | sed 's/autojit_clone/two_products/g' | FileCheck %s --check-prefix=FUSED
// FUSED-LABEL: .entry two_products
// FUSED-DAG: ld.param.b32 [[A:%r[0-9]+]], [two_products_param_1]
// FUSED-DAG: ld.param.b32 [[B:%r[0-9]+]], [two_products_param_2]
// FUSED-DAG: mul{{(.rn)?}}.f32 [[SQUARE:%r[0-9]+]], [[A]], [[A]]
// FUSED: fma.rn.f32 {{%r[0-9]+}}, [[B]], [[B]], [[SQUARE]]
KERNEL two_products(float *out, float a, float b)
{
    out[0] = a * a;
    out[1] = a * a + b * b;
}

// Once the loop is gone, a product meets a sum that it was apart from, and ptxas may not fuse those either.
// RUN: clone hoisted 1 0 1 2 | FileCheck %s --check-prefix=LOOSE
// RUN: build %packed -ffp-contract=on -c -emit-llvm -o %t.on.bc
// RUN: %build/tests/tools/specialize_kernel %t.on.bc hoisted 1 0 1 2 | FileCheck %s --check-prefix=APART
// LOOSE: ptxas may have fused {{.*}} -ffp-contract=on
// APART-LABEL: .entry autojit_clone
// APART: mul.rn.f32
// APART-COUNT-2: add.rn.f32
KERNEL hoisted(float *out, int count, float step)
{
    float square = step * step;
    for (int i = 0; i < count; i++)
        out[i] += square;
}

// ptxas would unroll this loop once its length is known, and take exact roots where the GPU approximates them.
// RUN: clone roots 1 0 1 40 | FileCheck %s --check-prefix=ROOTS
// ROOTS-LABEL: .entry autojit_clone
// ROOTS: ld.const.b32 [[ZERO:%r[0-9]+]], [autojit_hidden_
// ROOTS: xor.b32 [[COUNTER:%r[0-9]+]], {{.*}}[[ZERO]]
// ROOTS: cvt.rn.f32.{{.}}32 {{%r[0-9]+}}, [[COUNTER]]
KERNEL roots(float *out, int count)
{
#pragma nounroll
    for (int k = 1; k < count; k++)
        out[k] = __nvvm_rsqrt_approx_f(k);
}

// It may have done so to the original here.
// RUN: clone fixed_roots 1 | FileCheck %s --check-prefix=UNFIT
KERNEL fixed_roots(float *out)
{
#pragma nounroll
    for (int k = 1; k < 40; k++)
        out[k] = __nvvm_rsqrt_approx_f(k);
}

struct Shape {
    int rank, sizes[4];
};

// RUN: clone fields 1 0 1 2 5 9 77 77 | FileCheck %s --check-prefix=FIELDS --implicit-check-not='== 77'
// FIELDS-DAG: arg2 at byte 0 == 2
// FIELDS-DAG: arg2 at byte 4 == 5
// FIELDS-DAG: arg2 at byte 8 == 9
KERNEL fields(int *out, Shape shape)
{
    for (int axis = 0; axis < shape.rank; axis++)
        out[axis] /= shape.sizes[axis];
}

__attribute__((constant)) float gains[4];
__attribute__((device)) int total;

// The clone has a copy of the constant, and no variable of its own for the other.
// RUN: clone variables 1 0 1 | FileCheck %s --check-prefix=VARIABLES --implicit-check-not=autojit_variable
// VARIABLES: .const {{.*}} autojit_mirror_
KERNEL variables(float *out)
{
    out[THREAD] = gains[THREAD];
    __nvvm_atom_add_gen_i(&total, 1);
}

// RUN: clone float_sum 1 | FileCheck %s --check-prefix=VARIES
// RUN: clone ticket 1 | FileCheck %s --check-prefix=VARIES
// VARIES: its results depend on the timing of its threads
KERNEL float_sum(float *out)
{
    __nvvm_atom_add_gen_f(out, THREAD);
}

KERNEL ticket(int *out)
{
    out[__nvvm_atom_add_gen_i(&total, 1)] = THREAD;
}

// RUN: clone timed 1 | FileCheck %s --check-prefix=UNFIT
// RUN: clone assembled 1 | FileCheck %s --check-prefix=UNFIT
// RUN: clone called 1 | FileCheck %s --check-prefix=UNFIT
// UNFIT: a construct that cannot be cloned
KERNEL timed(int *out)
{
    *out = __nvvm_read_ptx_sreg_clock();
}

KERNEL assembled(int *out)
{
    asm volatile("st.u32 [%0], 1;" : : "l"(out));
}

KERNEL called(void (*function)())
{
    function();
}

// RUN: build %packed -ffast-math -c -emit-llvm -o %t.bc && clone sums 1 | FileCheck %s --check-prefix=FAST
// FAST: -ffast-math
