/* Removes the loops that specialization has made short, from the inside out. */
#pragma once
#include <llvm-c/Core.h>
#include <stdbool.h>
#include <stddef.h>

struct unroll_limits {
    unsigned trips;
    /* In instructions, afterwards. A loop over a stack array may grow more, as that puts the array in
     * registers. */
    size_t loop_size, stack_loop_size, function_size;
};

struct loop;
size_t loop_size(struct loop *loop);

/* Unrolls one layer. Returns whether it changed anything; simplifying may then expose the next. */
bool unroll_layer(LLVMValueRef function, struct unroll_limits limits);
