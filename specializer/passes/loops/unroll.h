/* Removes the loops that specialization has made short, from the inside out. */
#pragma once
#include "common/ir/bridge.h"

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

enum { SHORT_RECORD = 8 }; /* elements; LLVM's vectorizer takes such records apart by shuffles */

/* Whether it is long, and has no long records. Any other loop with a large body is better in lanes, or packed
 * as straight code. */
bool loop_suits_vectorizer(struct flow *flow, struct loop *loop);
enum { SMALL_LOOP = 40 }; /* by loop_size(): the vectorizer gets such a loop whether it suits or not */
