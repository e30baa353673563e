/* A probe is a quickly compiled copy of the function that records values, trip counts, branches and call
   targets. It runs on captured calls, in their snapshots, and never in the application. */
#pragma once
#include "common/ir/value_map.h"
#include "specializer/model/fact.h"
#include "specializer/replay/calls.h"

struct block_count {
    double count, most_trips;
};

struct sighting {
    struct call *call;
    double work;                /* the instructions that it ran */
    struct observation **seen;  /* by point; NULL where it was not reached */
    struct block_count *blocks; /* in the function's order; NULL if it could not run */
};

struct profile {
    LLVMValueRef function;
    LIST(struct point) points;
    LIST(struct sighting) sightings;
    struct value_map counts;  /* by block, over all sightings */
    struct value_map trips;   /* by loop header: the most */
    struct value_map reached; /* by block */
    double work;
    double run_ns; /* of all sightings, roughly */
    unsigned runs;
    bool has_neighbours; /* some calls came just before a held one */
    bool is_endless;     /* a loop root went on beyond its budget */
    bool complete;       /* the calls ran to their end, so a block with no count is cold */
};

/* What probes link against; NULL on failure. */
const struct symbol *probe_recorder(struct closure *closure, const char *name, struct refusal *why);

/* A long call is run by the first iterations of its loops, and its counts are scaled up. */
bool probe_run(struct closure *closure, LLVMValueRef function, const struct calls *calls, uint64_t limit_ns,
               struct profile *profile, struct refusal *why);

/* Leaves branch weights and loop hints in the function: from one case's calls, or with NULL from all. */
void profile_annotate(const struct profile *profile, const struct calls *calls, const struct plan_case *only);
void profile_clear(struct profile *profile);
