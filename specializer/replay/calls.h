/* Real calls of a root, captured so that they can be run again in private. */
#pragma once
#include "specializer/model/job.h"
#include "specializer/replay/harness.h"
#include "specializer/replay/snapshot.h"

struct call {
    struct snapshot *snapshot; /* NULL if its memory could not be copied */
    uint8_t *record;
    unsigned moment; /* which hold it came with */
    bool held;       /* the others came just before a held call, and borrow its memory */
};

/* How runs shorten the loops that passes/loops/cut.h has prepared. Together, the two cuts give each loop a
 * long turn. */
enum cut { CUT_NONE, CUT_OUTER, CUT_INNER, CUT_COUNT };

struct calls {
    const struct harness *harness;
    uint64_t original;    /* for a loop, its IR compiled as it stands */
    uint64_t code;        /* where the function starts */
    uint64_t loop_budget; /* the iterations in one call of a loop */
    uint64_t typical_ns;  /* of a call to the original; at least this long, if they outran their limit */
    uint64_t held_ns;     /* how long the application was kept waiting */
    unsigned moments;
    bool outran; /* some call did not end while it was held */
    bool typical_is_exact;
    bool
        can_run; /* some held call ran in its snapshot without a fault, or a system call that has no answer */
    bool traps_floats; /* in some held thread */
    enum cut cut;      /* that runs have, where their code can be cut */
    LIST(struct call) list;
    LIST(struct snapshot *) snapshots;
    struct model_call {
        uint8_t *record;
        struct hold hold;
    } model;             /* the latest, after which the next snapshot is prepared */
    page_trail foreseen; /* memory that the next call will probably touch */
};

/* Adds calls as the harness's watch holds them, which the supervisor arranges. It waits for the first two as
   long as it takes, or until the hold is released from outside. False if it has none. */
bool calls_capture(struct calls *calls, struct capture how);
void calls_close(struct calls *calls);
uint64_t calls_cpu_ns(const struct calls *calls); /* of their stages */

/* For calls that came in another way: runs one for the first time; then sets typical_ns from all. */
enum run_end calls_touch(struct calls *calls, const struct call *call);
void calls_measure(struct calls *calls);

/* Whether each runs within SHORT_CALL_NS at its best; one preempted run does not change the answer. */
bool calls_are_short(const struct calls *calls);

/* The scratch memory that calls leave free. */
enum { SCRATCH_RESULT = MAX_RECORD_SIZE, SCRATCH_FREE = 2 * MAX_RECORD_SIZE };

/* Runs `entry`, which is called like the root; its result is then at SCRATCH_RESULT. */
struct run_result call_run(const struct calls *calls, const struct call *call, uint64_t entry,
                           uint64_t limit_ns, uint8_t filler, uint64_t repeats);

/* An argument of at most 64 bits, widened with zeros. */
uint64_t call_argument(const struct calls *calls, const struct call *call, unsigned index, unsigned bits);
