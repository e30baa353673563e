// A HIP program builds with the plugin, and its host code is specialized. The kernel is never launched.
// RUN: %cxx %packed -x hip --offload-arch=gfx90a,gfx1100 -nogpuinc -nogpulib -no-hip-rt -c %s -o %t.o
// RUN: %cxx %t.o -Wl,--defsym=__hip{PopCallConfiguration,{R,Unr}egisterFatBinary,RegisterFunction}=hipLaunchKernel -o %t
// RUN: %autojit inspect %t | FileCheck %s
// RUN: %same --specialized 'hot_digest*' --guard '== 7' -- %t
// CHECK-DAG: HIP for amdgcn-amd-amdhsa--gfx90a: autojit cannot specialize it
// CHECK-DAG: HIP for amdgcn-amd-amdhsa--gfx1100: autojit cannot specialize it

// So does a CUDA program, where the toolkit is installed.
// RUN: %if cuda %{ %cxx %packed -w -x cuda --cuda-gpu-arch=sm_80 --cuda-include-ptx=sm_80 --cuda-path=%cuda %s \
// RUN:     -L%cuda/lib64 -lcudart_static -o %t && %autojit inspect %t | FileCheck %s --check-prefix=CUDA && \
// RUN:     %same --specialized 'hot_digest*' --guard '== 7' -- %t %}
// CUDA-DAG: CUDA for sm_80: autojit can specialize its kernels
// CUDA-DAG: CUDA for compute_80, as PTX: autojit can specialize its kernels
extern "C" int printf(const char *, ...);

#ifdef __HIP__ // in place of its runtime
struct dim3 {
    unsigned x, y, z;
};
extern "C" {
int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *)
{
    return 1;
}
}
#endif

__attribute__((global)) void increment(float *values)
{
    *values += 1;
}

[[gnu::noinline]] unsigned hot_digest(unsigned seed, unsigned divisor)
{
    unsigned sum = 0;
    for (unsigned i = 0; i < 4096; i++)
        sum += (seed + i) * 2654435761U % divisor;
    return sum;
}

int main(int argc, char **)
{
    unsigned sum = 0;
    for (unsigned round = 0; round < 200000; round++)
        sum += hot_digest(round, 6 + argc);
    printf("%u\n", sum);
}
