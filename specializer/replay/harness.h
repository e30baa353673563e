/* The only generated code that runs in the application before a rehearsal. It is made from a root's signature
   alone, so IR that is wrong cannot change what the program does. */
#pragma once
#include "common/ir/emit.h"
#include "common/protocol/channel.h"
#include "lifter/closure/resolve.h"

enum { RING_RECORDS = 128, MAX_RECORD_SIZE = 2048 };
enum arm { ARM_BEFORE, ARM_AFTER, ARM_COUNT };

struct timing {
    _Alignas(SHARD_SIZE) uint64_t calls;
    struct {
        uint64_t ticks, calls;
    } timed[ARM_COUNT];
    uint64_t stack_top; /* the highest of a call that was drawn for timing */
    uint64_t run_start_ticks, run_arm;
};

struct trial_setup {
    uint64_t targets[ARM_COUNT];
    uint64_t run_shift;   /* calls stay with one arm for 2^run_shift calls */
    uint64_t timed_shift; /* about one call in 2^timed_shift is timed */
    uint64_t loop_budget;
    uint64_t run_mask; /* 2^run_shift - 1 */
};

/* In the application. A record holds one call's arguments. */
struct harness_data {
    struct hold hold;
    _Alignas(SHARD_SIZE) struct trial_setup trial;
    struct timing timings[SHARDS];
    uint64_t recorded, due; /* calls are recorded while the hold is armed; the one that is due is held */
    _Alignas(SHARD_SIZE) uint8_t records[]; /* the held call's, then a ring of the latest */
};

struct harness {
    uint64_t data;     /* a struct harness_data */
    uint64_t watch;    /* like the root: records the call, lets it be held, and leaves it to the original */
    uint64_t time;     /* like the root: sends the call to one arm of a trial */
    uint64_t pace;     /* the same, timing whole runs of calls with what lies between them */
    uint64_t replay;   /* void (callee, record, result, repeats), for a stage */
    uint64_t *offsets; /* of each argument in a record */
    size_t record_size, result_size;
    bool is_loop;
};

#define HARNESS_FIELD(harness, field) ((harness)->data + offsetof(struct harness_data, field))

/* `original` is 0 for a loop. */
bool harness_build(struct closure *closure, uint64_t original, struct harness *harness, struct refusal *why);

/* Only the offsets and sizes; and code that stores the arguments of `function` as a record. */
bool harness_lay_out(struct closure *closure, struct harness *harness, struct refusal *why);
void harness_emit_record(LLVMBuilderRef builder, const struct harness *harness, LLVMValueRef function,
                         LLVMValueRef record);
