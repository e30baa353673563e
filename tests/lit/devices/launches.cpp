// A launch reaches the runtime with its arguments and gives its result, with the library or without it.
// RUN: %cxx %packed %s -DRUNTIME -c -o %t.o
// RUN: %cxx %packed %s %t.o -o %t && %same -- %t | FileCheck %s
// RUN: llvm-strings %t | grep -x autojit_cuda_launch
// RUN: %cxx %packed -fno-pie -no-pie -flto -fuse-ld=lld %s %t.o -o %t && %same -- %t | FileCheck %s
// CHECK: 1 2 3 4 5 6 7 8 9
// CHECK-NEXT: 42 43
#include <cstdio>

struct dim3 {
    unsigned x, y, z;
};
extern "C" int cudaLaunchKernel(const void *, dim3 grid, dim3 block, void **arguments, size_t shared,
                                void *stream);
extern "C" int cudaDeviceReset();

#ifdef RUNTIME
int cudaLaunchKernel(const void *, dim3 grid, dim3 block, void **arguments, size_t shared, void *stream)
{
    printf("%u %u %u %u %u %u %d %zu %zu\n", grid.x, grid.y, grid.z, block.x, block.y, block.z,
           *(int *)*arguments, shared, (size_t)stream);
    return 42;
}

int cudaDeviceReset()
{
    return 43;
}
#else
int main()
{
    int seven = 7;
    void *arguments[] = {&seven};
    int launched = cudaLaunchKernel(nullptr, {1, 2, 3}, {4, 5, 6}, arguments, 8, (void *)9);
    printf("%d %d\n", launched, cudaDeviceReset());
}
#endif
