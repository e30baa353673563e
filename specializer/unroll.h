/* Removes the loops that specialization has made short, from the inside out. */
#pragma once
#include <llvm-c/Core.h>
#include <stdbool.h>
#include <stddef.h>

struct unroll_limits {
    unsigned trips;
    size_t loop_size, function_size; /* in instructions, afterwards */
};

/* Unrolls one layer. Returns whether it changed anything; simplifying may then expose the next. */
bool unroll_layer(LLVMValueRef function, struct unroll_limits limits);
