/* What the supervisor keeps about the program, and about each root between its steps. */
#pragma once
#include "specializer/policy/choice.h"
#include "specializer/policy/verdict.h"
#include "specializer/verify/trial.h"

struct world {
    struct roots roots;
    struct roots kernels; /* for the GPU */
    struct budget budget;
    const char *report; /* its path, or NULL */
    bool has_news;      /* for the report, and for heat */
    bool has_queue;     /* a first attempt waits for a core */
    bool unit_is_next;  /* it waits only for the attempts that are under way */
    bool app_waits;     /* in autojit_wait() */
};
extern struct world world;

enum { MAX_LOOPS = 16 };

struct watch {
    uint64_t since_ns; /* 0 unless its sites count arrivals */
    const struct function *loops[MAX_LOOPS];
    struct site loop_sites[MAX_LOOPS];
    size_t loop_count;
    bool loop_was_pending;
    double own_ns; /* when the watch began */
};

/* A clone on its way into the application. */
struct candidate {
    struct clone *clone;
    struct clone *rival; /* the live clone that it has to beat, or NULL for the original */
    struct variant variant;
    unsigned traits;
    double speed; /* see struct outcome */
    bool speed_is_rough;
    struct tally failures, rival_failures; /* when its trial began */
    struct tally batch_failures;           /* when its latest batch began */
    struct trial trial;
    struct score score;
    enum trial_result result;
    uint64_t called_at_ns; /* when its trial last saw a call */
};

/* For another process that has claimed the same work. */
struct wait {
    uint64_t topic;
    unsigned pulse; /* of that claim; 0 if there has been no wait */
    bool is_over;
    uint64_t pulse_at_ns, looked_at_ns;
    double pulse_cpu_ns; /* the root's time at that pulse */
};

struct life {
    enum purpose purpose;
    uint64_t since_ns;     /* in its step */
    double born_at_ns;     /* by the sampled time of the program */
    struct worker *worker; /* or NULL */
    bool has_profile;      /* in that worker */
    double look_ns;        /* the CPU time that the profile took */
    bool seeks_cycle;
    bool has_failed_trial;     /* its guards did, in the latest */
    uint64_t vain_at_ns;       /* the program's age when new values last brought no new clone */
    bool has_recalled;         /* since it got its ledger */
    uint64_t recalled_version; /* of the cache */
    struct wait wait;
    struct prospect prospect;
    struct bytes grounds; /* for the cache */
    struct watch watch;
    struct candidate candidate;
    uint64_t failed_at_ns, audit_at_ns; /* by the program's age */

    /* At the start of the window in which guard failures are weighed. */
    struct tally failures;
    double clone_ns, all_ns;
    uint64_t reviewed_at_ns;
};

static inline bool step_is_job(enum step step)
{
    return step == STEP_VET || step == STEP_PREPARE || step == STEP_PROFILE || step == STEP_COMPILE ||
           step == STEP_BASELINE || step == STEP_AUDIT;
}

/* Whether a first or further attempt to specialize it has begun, and is not merely waiting for the program.
 */
bool life_is_active(const struct root *root);
