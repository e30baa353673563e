/* The part of the bridge for values, blocks and globals that the compiler and the plugin share. Like
   flow.cpp, it builds with every LLVM that the plugin supports. */
#pragma once
#include <llvm-c/Core.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Ends the block before `instruction`, which starts the new block. */
LLVMBasicBlockRef bridge_split_block(LLVMValueRef instruction);
void bridge_retarget_phis(LLVMBasicBlockRef block, LLVMBasicBlockRef from, LLVMBasicBlockRef to);

bool bridge_may_throw(LLVMValueRef instruction);
unsigned bridge_alignment(LLVMValueRef pointer, LLVMModuleRef module);

bool bridge_is_dso_local(LLVMValueRef global);
/* The global itself, an alias's target or an ifunc's resolver; or NULL. */
LLVMValueRef bridge_aliased_object(LLVMValueRef global);
/* Adds to llvm.compiler.used: the optimizer must keep them as they are, while the linker may drop them. */
void bridge_pin_globals(LLVMModuleRef module, LLVMValueRef *globals, size_t count);

/* Of a variable that holds the value, perhaps converted; NULL if none is known. */
const char *bridge_source_name(LLVMValueRef value);
/* Gives a function made of another's instructions a subprogram of its own, if `from` has one. */
void bridge_adopt_debug_locations(LLVMValueRef function, LLVMValueRef from);

/* Whether LLVM would take a declaration of this name for a function of the C or C++ library. */
bool name_is_library_function(const char *name);

/* Without the symbol table that only linkers read. The caller disposes of it. */
LLVMMemoryBufferRef bridge_write_bitcode(LLVMModuleRef module);

/* Gives the way from `predecessor` a copy of the block, which is returned; NULL if it may not be copied. */
LLVMBasicBlockRef bridge_copy_block_for(LLVMBasicBlockRef block, LLVMBasicBlockRef predecessor);

/* The pointer without its constant offsets, which go to `offset`. */
LLVMValueRef bridge_strip_offset(LLVMValueRef instruction, LLVMValueRef pointer, int64_t *offset);

#ifdef __cplusplus
}
#endif
