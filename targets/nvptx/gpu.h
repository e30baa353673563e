/* LLVM's back end for NVIDIA's GPUs. Workers only; a failure ends the worker. */
#pragma once
#include "common/ir/emit.h"

/* For the GPU that this kernel was built for. The back end fuses no product with a sum, and keeps ptxas from
 * it. */
void gpu_start(LLVMValueRef kernel);

void gpu_run_passes(LLVMValueRef function, const char *passes);
void gpu_run_module_passes(LLVMModuleRef module, const char *passes);

/* Adds the functions of helpers.c. */
void gpu_link_helpers(LLVMModuleRef module);

char *gpu_emit(LLVMModuleRef module); /* its PTX, which the caller frees */
