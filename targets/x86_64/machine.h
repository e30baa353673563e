/* LLVM's passes and code generator for this machine, and the IR that only it can spell. Workers only. */
#pragma once
#include "common/ir/emit.h"

void machine_start(LLVMModuleRef module, bool remarks); /* see machine_listen() */

/* From here on, blocks are laid out by their weights alone, and equal tails are not merged. */
void machine_trust_profile(bool has_computed_goto);

void run_passes(LLVMValueRef function, const char *passes);

/* Passes on what the vectorizer says of each loop, with one of the loop's blocks, until the listener is NULL.
   False if remarks are off. */
typedef void machine_listener(LLVMBasicBlockRef block, const char *remark, void *state);
bool machine_listen(machine_listener *listener, void *state);

/* Lets `function` use the host's instructions, unless that would change how it passes vectors. */
void machine_retarget(LLVMValueRef function, unsigned vector_bits);

/* Whether it means the same under any target: no wide vectors cross a call, and no target intrinsics. */
bool machine_is_portable(LLVMValueRef function);

enum effort { EFFORT_QUICK, EFFORT_FAIR, EFFORT_FULL };

/* An object file with these functions, under their names, and the data that they use. With a `dump_name`,
   options.dump gets its IR and assembly. */
LLVMMemoryBufferRef machine_compile(LLVMValueRef *functions, size_t count, enum effort effort,
                                    const char *dump_name);

/* The largest frame in the last object; 0 if none is over a page, which a signal's frame may take anywhere.
 */
uint64_t machine_large_frame(void);

/* The time in ticks. A fenced reading waits for the instructions before it, and holds back those after. */
LLVMValueRef machine_emit_clock(LLVMBuilderRef builder, bool fenced);

/* The words are its number and three arguments. It must not touch the program's memory. */
LLVMValueRef machine_emit_system_call(LLVMBuilderRef builder, LLVMValueRef *words, unsigned count);

/* Whether no floating-point exception traps: as a test in code, which needs a word on the stack, and by a
   held thread's control register. */
LLVMValueRef machine_emit_floats_are_quiet(LLVMBuilderRef builder, LLVMValueRef slot);
bool machine_floats_trap(uint32_t control);

/* A checkpoint is an instruction that does nothing. In a copy of the code it can be armed to set a byte. */
enum { CHECKPOINT_SIZE = 7 };
void machine_emit_checkpoint(LLVMBuilderRef builder, uint8_t number);
int machine_checkpoint_at(const uint8_t *code); /* its number, or -1 */
void machine_arm_checkpoint(uint8_t *code, uint64_t address, uint64_t flag);
