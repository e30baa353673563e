/* LLVM's passes and code generator. Workers only. */
#pragma once
#include "lifter/closure/resolve.h"

#include <llvm-c/Core.h>

void compile_start(LLVMModuleRef module);
void run_passes(LLVMValueRef function, const char *passes);

/* Lets `function` use the host's instructions, unless that would change how it passes vectors. */
void retarget(LLVMValueRef function, unsigned vector_bits, bool gathers);

/* Whether it means the same under any target: no wide vectors cross a call, and no target intrinsics. */
bool is_portable(LLVMValueRef function);

enum effort { EFFORT_QUICK, EFFORT_FULL };

/* An object file with these functions, under their names, and the data that they use. With a `dump_name`,
   options.dump gets its IR and assembly. */
LLVMMemoryBufferRef compile(LLVMValueRef *functions, size_t count, enum effort effort, const char *dump_name);

/* Compiles into the arena. `extra` is one more symbol to link against, or NULL. */
bool compile_and_link(struct closure *closure, LLVMValueRef *functions, size_t count, enum effort effort,
                      const struct symbol *extra, struct linked *linked, struct refusal *why);
