/* Works out how a function's entry can be patched, from its bytes alone. It touches no process.

   A patch replaces exactly one instruction of the straight prologue by a jump to a stub, which undoes what
   came before. Where the instruction is shorter than a jump, the jump is punned: the unchanged bytes after it
   serve as the high bytes of its displacement, which narrows where the stub can lie. */
#pragma once
#include "common/base/reasons.h"
#include "targets/target.h"

enum { MAX_PROLOGUE = 16, MAX_CANDIDATES = 4 * MAX_PROLOGUE, JUMP_SIZE = 5 };

struct code {
    uint8_t bytes[256];
    size_t size;
};

struct function_code {
    uint64_t address;
    const uint8_t *bytes;
    size_t size;
};

struct candidate {
    unsigned offset, length; /* of the instruction that is replaced */
    unsigned prefixes;       /* before the jump's opcode */
    struct range window;     /* where the stub may start */
    unsigned cost;           /* about the instructions wasted on each call */
    struct code undo;
};

struct candidates {
    struct candidate list[MAX_CANDIDATES];
    size_t count;
};

bool entry_patch_candidates(const struct function_code *function, struct candidates *candidates,
                            struct refusal *why);

/* Fills in the plan's address, size and bytes. */
void entry_patch_plan(const struct function_code *function, const struct candidate *candidate, uint64_t stub,
                      struct site_plan *plan);

/* No piece of code below starts or ends with STUB_FILLER. They clobber only r11 and the flags. */
struct code entry_patch_stub(const struct candidate *candidate, uint64_t slot);

/* Runs the prologue at `address`, and goes on in the function after the site. Its size does not depend on the
   address. False if something is out of reach from there. */
bool entry_patch_thunk(const struct function_code *function, const struct candidate *candidate,
                       uint64_t address, struct code *thunk);

enum { MOST_ARRIVALS = 1 << 13 }; /* a count stops there, or threads would go on fighting over it */

/* Counts, then jumps to `original`, or returns 0 if that is 0. */
struct code entry_patch_counter(uint64_t arrivals, uint64_t original);
