// A target region on the host device gets a clone under its own name, and keeps it in the cache.
// RUN: rm -rf %t && mkdir %t && cd %t && export OMP_TARGET_OFFLOAD=mandatory TMPDIR=%t
// RUN: %cc %packed -I%cases -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu %s -Wl,-rpath,$(llvm-config --libdir) -o app
// RUN: export AUTOJIT_CACHE=%t/cache UNTIL='"gain"'
// RUN: %same --report first.json --specialized 'digest ?target region at line 32?' --guard '== 7' -- ./app
// RUN: %same --report second.json --specialized 'digest*' -- ./app
// RUN: jq -e '.functions[] | select(.name | startswith("digest")) | .clones[0].cached' second.json
// RUN: jq -e '.functions[] | select(.name | startswith("digest")) | .file == "the OpenMP device image"' first.json

// RUN: %autojit inspect --function digest app | FileCheck %s
// CHECK:      app: fat
// CHECK:      device image 1, OpenMP for x86_64-pc-linux-gnu: autojit can specialize it
// CHECK:      app, device image 1: fat
// CHECK:      1 can be specialized
// CHECK-NEXT: digest [target region at line 32]

// Code for a GPU is listed, and is no obstacle to the host's.
// RUN: %cc %packed -I%cases -fopenmp --offload-arch=gfx90a -nogpulib -Xoffload-linker -zundefs %s -lomptarget -o gpu
// RUN: %autojit inspect gpu | grep 'device image 1, OpenMP for amdgcn-amd-amdhsa gfx90a: autojit cannot'
// RUN: %cc -O2 -I%cases -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu %s -o thin
// RUN: %autojit inspect thin | grep 'device image 1, OpenMP for x86_64-pc-linux-gnu: no embedded IR'
#include "repeat.h"

enum { COUNT = 20000 };

static u64 digest(void)
{
    static unsigned values[COUNT] = {1, 2, 3};
    unsigned divisor = OPAQUE(7);
    u64 sum = 0;

#pragma omp target map(to : values) map(tofrom : sum)
    for (unsigned i = 0; i < 10 * COUNT; i++)
        sum += (values[i / 10] + i) % divisor;
    return sum;
}

int main(void)
{
    repeat(digest);
}
