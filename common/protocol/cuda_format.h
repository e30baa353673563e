/* What the Clang plugin adds to a CUDA program (docs/cuda.md). */
#pragma once
#include <stdint.h>

/* On the host, a call of one of the runtime's functions goes to the library's hook if that is loaded. The
   hook gets the function's arguments, and then the address of one of these. */
struct cuda_site {
    void *hook;
    void *function;
    int (*find_kernel)(void **kernel, const void *stub); /* cudaGetFuncBySymbol, or NULL */
    void *object;                                        /* __dso_handle */
};

/* Each is the runtime's function, and its hook. */
#define CUDA_HOOKS(X)                                      \
    X(cudaLaunchKernel, autojit_cuda_launch)               \
    X(cudaLaunchKernel_ptsz, autojit_cuda_launch_threaded) \
    X(cudaDeviceReset, autojit_cuda_reset)

/* On the device, each module has a variable of this name. After the header come its device variables, and
   then one zstd frame of bitcode: the module as the back end got it, with each fused multiply-add spelled
   out. */
#define DEVICE_IR "autojit_device_ir"
enum { DEVICE_IR_VERSION = 1 };
struct device_ir {
    uint64_t version, variable_count, bitcode_size;
    uint64_t variables[];
};

/* In the bitcode, a device variable is named by this and its index. */
#define DEVICE_VARIABLE "autojit_variable_"

/* An attribute of a function in which ptxas may have fused a product that LLVM did not. */
#define LOOSE_FUSION "autojit-loose-fusion"

/* A kernel that may wait for the host has a variable whose name is this and its own. */
#define WAITS_PREFIX "autojit_waits_"

enum { SPACE_GLOBAL = 1, SPACE_SHARED = 3, SPACE_CONSTANT = 4 };
