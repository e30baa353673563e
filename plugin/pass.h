/* The plugin's place in the compiler's pipeline: after interprocedural optimization, before vectorization. */
#pragma once
#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What the IR does not say about the rest of the build. */
struct build {
    bool before_lto;
    bool emulates_tls;
};

struct pass; /* the analyses of the running pipeline */

/* Called once per module. */
void plugin_run(struct pass *pass, LLVMModuleRef module, struct build build);

/* For the module of an NVIDIA GPU, once it is optimized. `fuses_all` is -ffp-contract=fast. */
void plugin_embed_device(LLVMModuleRef module, LLVMTargetMachineRef machine, bool fuses_all);

/* Answers __builtin_constant_p and __builtin_object_size, drops what that leaves dead, and puts loops in
   simplified, loop-closed form. */
void pass_prepare(struct pass *pass, LLVMModuleRef module);
void pass_forget(struct pass *pass, LLVMValueRef changed); /* the analyses of a function */
void pass_recompute_aliases(struct pass *pass, LLVMModuleRef module);

/* Switches off the back end's passes that move machine instructions and drop their lines, or back to what
 * they were. */
void pass_toggle_code_motion(void);

/* Lets the code generator copy a jump through a table to the end of each of many cases, while it can still
   give each copy its own registers. By itself it does so only later, and only for ten instructions. */
void pass_copy_dispatches(void);

#ifdef __cplusplus
}
#endif
