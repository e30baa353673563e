/* What the lifter needs of LLVM and its C API lacks. No decisions are made here. */
#pragma once
#include "common/ir/values.h"

#include <llvm-c/Core.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Such as "LLVM22.1.8"; NULL if the bitcode is corrupt. The caller frees it. */
char *bitcode_producer(const void *bitcode, size_t size);

struct bitcode_symbol {
    const char *name; /* within the bitcode, not terminated */
    size_t length;
    uint64_t linkage; /* as bitcode encodes it */
    bool is_function;
};

/* Visits the functions and variables that a module defines, in its order, without building any IR.
   Gives its source file's name, which the caller frees, or NULL if it is corrupt. */
char *bitcode_list(const void *bitcode, size_t size, void (*visit)(struct bitcode_symbol, void *),
                   void *context);

/* A module in the global context whose bodies and metadata are read on demand; the bitcode must outlive it.
   On failure these give a message, which the caller frees. */
char *bitcode_open(const void *bitcode, size_t size, LLVMModuleRef *module);
char *bitcode_materialize(LLVMValueRef function);
char *bitcode_finish(LLVMModuleRef module);    /* reads all that is left, so that passes may run on it */
void bitcode_drop_body(LLVMValueRef function); /* read or not */

/* Whether the module has, or could read, a definition. */
bool bitcode_is_defined(LLVMValueRef global);

/* A declaration with the type and attributes of a function, variable, alias or ifunc of another module. */
LLVMValueRef declare_like(LLVMModuleRef module, LLVMValueRef global, const char *name);

/* Gives the value that stands for a global in the new module, or NULL if only metadata mentions it. */
typedef LLVMValueRef (*global_map)(LLVMValueRef global, void *context);
LLVMValueRef copy_function(LLVMModuleRef module, LLVMValueRef function, const char *name, global_map map,
                           void *context);
LLVMValueRef bitcode_copy_constant(LLVMValueRef constant, global_map map, void *context);

/* Writes a number, or an array or vector of plain numbers, as memory holds it, and gives its size.
   0 for any other constant. */
size_t bitcode_store_constant(LLVMValueRef constant, uint8_t *bytes);

/* The global that a constant pointer, or its integer value, is an offset from; NULL if there is none. */
LLVMValueRef bitcode_constant_base(LLVMModuleRef module, LLVMValueRef constant, int64_t *offset);

/* Whether a call may keep or compare the pointer in this use. */
bool bitcode_call_captures(LLVMUseRef use);

#ifdef __cplusplus
}
#endif
