/* A probe is a quickly compiled copy of the function that records values, trip counts, branches and call
   targets. It runs on captured calls, in their snapshots, and never in the application. */
#pragma once
#include "common/ir/value_map.h"
#include "specializer/profile/recorder.h"
#include "specializer/replay/calls.h"

/* Hints that a profile leaves on loops. */
#define HINT_TRIPS "autojit.trips" /* the most that were seen */
#define HINT_COLD "autojit.cold"

/* A value that the probe watches. */
struct point {
    LLVMValueRef value;
    LLVMValueRef base; /* where it may walk a table: the pointer to that, or else its loop's counter */
    LLVMValueRef call; /* for a call target: the indirect call; for a builtin's argument: its call */
};

enum { POINT_VALUES = sizeof(struct point) / sizeof(LLVMValueRef) }; /* it is copied as an array */

struct sighting {
    struct call *call;
    double work;               /* the instructions that it ran */
    struct observation **seen; /* by point; NULL where it was not reached */
};

struct profile {
    LLVMValueRef function;
    LIST(struct point) points;
    LIST(struct sighting) sightings;
    struct value_map counts; /* by block, over all sightings */
    struct value_map trips;  /* by loop header */
    double work;
    double run_ns; /* of all sightings, roughly */
    bool complete; /* the calls ran to their end, so a block with no count is cold */
};

bool probe(struct closure *closure, LLVMValueRef function, const struct calls *calls, uint64_t limit_ns,
           struct profile *profile, struct refusal *why);

/* Leaves branch weights and loop hints in the function. */
void profile_annotate(const struct profile *profile);
void profile_clear(struct profile *profile);
