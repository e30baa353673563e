/* Where a body's counters are, and what their values say about its branches and calls. */
#pragma once
#include "specializer/unit/yard.h"

/* The target of an indirect call, a divisor, and the length of a copy or comparison are watched. Each has a
   small hash table of its values. */
int weights_watched_operand(LLVMValueRef instruction); /* or -1 */
bool is_indirect_call(LLVMValueRef call);

enum { VALUE_BITS = 4, VALUE_CELLS = 1 << VALUE_BITS };
struct value_cell {
    uint64_t value, count;
};

/* Numbers the counters of a body or of a copy, by block or watching instruction, from 1. Returns how many
   words they take. The first counts calls. */
size_t weights_number(LLVMValueRef body, struct value_map *numbers);

/* How often each block ran. */
void weights_of_blocks(LLVMValueRef body, const uint64_t *counters, struct value_map *counts);

/* Puts weights on the branches, gives frequent values of watched operands a way of their own, and notes with
   each call how often one call of the member makes it. Accesses in blocks that no rehearsal ran are marked as
   unseen. It leaves the member out if its build has vectorized a loop that matters. */
void weights_apply(struct yard *yard, struct member *member, const uint64_t *counters);

/* Numbers on calls, which survive inlining. */
#define CALLS_EACH "autojit.each"
#define CALLS_RATE "autojit.rate"
double call_number(LLVMValueRef call, const char *name);
void call_set_number(LLVMValueRef call, const char *name, double number); /* 0 removes it */
