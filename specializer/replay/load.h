/* Puts helper code, which is compiled from a closure, into the arena. Workers only. */
#pragma once
#include "lifter/closure/resolve.h"
#include "targets/x86_64/machine.h"

/* `extra` is one more symbol to link against, or NULL. */
bool load_functions(struct closure *closure, LLVMValueRef *functions, size_t count, enum effort effort,
                    const struct symbol *extra, struct linked *linked, struct refusal *why);

/* Loads one function, deletes its IR, and returns its address, or 0. `block` may be NULL. */
uint64_t load_function(struct closure *closure, LLVMValueRef function, enum effort effort,
                       const struct symbol *extra, struct block *block, struct refusal *why);

static inline struct bytes buffer_bytes(LLVMMemoryBufferRef buffer)
{
    return (struct bytes){(const uint8_t *)LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)};
}
