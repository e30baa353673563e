/* The only generated code that runs in the application before a rehearsal. It is made from a root's signature
   alone, so IR that is wrong cannot change what the program does. */
#pragma once
#include "common/ir/emit.h"
#include "common/protocol/channel.h"
#include "lifter/closure/resolve.h"
#include "specializer/model/root.h"

enum { RING_RECORDS = 128 };
enum arm { ARM_BEFORE, ARM_AFTER, ARM_COUNT };

/* Calls are compared only with those of the same class, which a hash of their sizes picks. */
enum { CLASS_BITS = 4, CLASSES = 1 << CLASS_BITS };

struct timed {
    uint64_t ticks, calls;
    uint64_t squares; /* of each timing's ticks. Floats would raise the program's flags. */
};

struct timing {
    _Alignas(SHARD_SIZE) uint64_t calls;
    uint64_t stack_top; /* the highest of a call that was drawn for timing */
    uint64_t run_start_ticks, run_arm;
    struct timed timed[CLASSES][ARM_COUNT];
};

struct trial_setup {
    uint64_t targets[ARM_COUNT];
    uint64_t run_shift;   /* calls stay with one arm for 2^run_shift calls */
    uint64_t timed_shift; /* about one call in 2^timed_shift is timed */
    uint64_t loop_budget;
    uint64_t run_mask; /* 2^run_shift - 1 */
    uint64_t sizing;   /* a bit for each argument that picks the class */
};

/* In the application. A record holds one call's arguments. */
struct harness_data {
    struct hold hold;
    _Alignas(SHARD_SIZE) struct trial_setup trial;
    struct timing timings[SHARDS];
    uint64_t onward;        /* where the watch passes calls on to; 0 leaves a loop to the original */
    uint64_t recorded, due; /* calls are recorded while the hold is armed; the one that is due is held */
    _Alignas(SHARD_SIZE) uint8_t records[]; /* the held call's, then a ring of the latest */
};

#define HARNESS_FIELD(harness, field) ((harness)->data + offsetof(struct harness_data, field))

bool harness_build(struct closure *closure, LLVMValueRef root, bool is_loop, struct harness *harness,
                   struct refusal *why);

/* Only the offsets and sizes; and code that stores the arguments of `function` as a record. */
bool harness_lay_out(LLVMValueRef root, struct harness *harness, struct refusal *why);
void harness_emit_record(LLVMBuilderRef builder, const struct harness *harness, LLVMValueRef function,
                         LLVMValueRef record);
