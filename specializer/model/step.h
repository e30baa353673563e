/* The steps of a root's life, and what leads from one to the next. driver/lifecycle.c has the table. */
#pragma once

/* A job needs a worker and a core. An armed step needs neither a core nor a deadline: it waits for the
 * program. */
enum step {
    STEP_VET,      /* job: nothing is patched until the IR shows that it may be */
    STEP_WATCH,    /* armed: its sites count arrivals */
    STEP_PREPARE,  /* job: builds the harness */
    STEP_CAPTURE,  /* armed: a few calls are held and copied */
    STEP_PROFILE,  /* job: probes, inlines and plans */
    STEP_COMPILE,  /* job: builds one variant and rehearses it */
    STEP_BASELINE, /* job: compiles a loop as it was built, to be the rival in its trials */
    STEP_TRY,      /* armed: the clone and its rival share the calls */
    STEP_AUDIT,    /* job: rehearses the live clone on a fresh call */
    STEP_REST,     /* with a clone or without, until something changes */
    STEP_IN_UNIT,  /* the unit has it, and it does nothing by itself */
    STEP_UNIT,     /* job, of no root: builds or audits the unit */
    STEP_KERNEL,   /* job, of a GPU kernel: a whole attempt */
    STEP_GONE,     /* its library was unloaded */
    STEP_COUNT
};

/* Why calls are captured. */
enum purpose { PURPOSE_SPECIALIZE, PURPOSE_TUNE, PURPOSE_AUDIT };

enum life_event {
    EVENT_NONE,
    EVENT_DONE,    /* the step has done what it is for */
    EVENT_REFUSED, /* it cannot be done, or would not pay */
    EVENT_SERVED,  /* a ledger, the cache or a live clone already does all that is needed */
    EVENT_NOT_CALLED,
    EVENT_DIFFERED,  /* a clone from the original */
    EVENT_CHANGED,   /* the values, or the program's phase */
    EVENT_UNSURE,    /* more calls may show a cycle */
    EVENT_NO_RIVAL,  /* a loop has its first clone */
    EVENT_TUNE,      /* the next variant is due, and the profile is at hand */
    EVENT_RECAPTURE, /* a variant or an audit is due, and needs fresh calls */
    EVENT_AUDIT,     /* the captured call is for an audit */
    EVENT_RETRY,     /* a clone that lost may win in this phase */

    EVENT_JOINED, /* the unit has gone live with it */
    EVENT_UNLOADED,
    EVENT_COUNT
};
