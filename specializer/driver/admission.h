/* Takes a rehearsed clone into the application: puts it on trial, and settles or withdraws it. Workers only.
 */
#pragma once
#include "specializer/codegen/clone.h"
#include "specializer/codegen/compile.h"
#include "specializer/driver/worker.h"

static const double GOOD_ODDS = 0.2;       /* a share of the work that facts reshape */
static const double REHEARSED_GAIN = 1.04; /* the least that a timing in snapshots can show */

/* One attempt at a root, as far as it has come. */
struct worker {
    const struct job *job;
    struct root *root;
    bool tuning;
    struct clone *replaced; /* the live clone, if any, that tuning tries to beat */
    struct harness harness;
    struct calls calls;
    struct tree tree;
    struct profile profile;
    struct plan plan;
    struct recipe recipe;
    struct refusal why;
    double spent_ns; /* estimates */
};

/* How long to wait for the root's calls. */
uint64_t patience_ns(const struct worker *worker);

/* A loop cannot be called as the application has it, so its IR stands in: compiled quickly for rehearsals,
   and as it was built for a trial. */
bool compile_original_loop(struct worker *worker, enum effort effort);

/* Returns whether the clone stays. */
bool try_clone(struct worker *worker, struct built *built);
