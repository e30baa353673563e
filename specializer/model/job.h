/* What the supervisor tells a worker, and what comes back. */
#pragma once
#include "patcher/arena.h"
#include "specializer/model/root.h"
#include "specializer/model/unit.h"

struct capture {
    unsigned moments;    /* how many calls to hold */
    unsigned neighbours; /* how many recent calls to take with each */
    uint64_t spacing_ns;
    uint64_t patience_ns; /* for each call after the first two */

    unsigned stagger;  /* up to this many more calls pass, or the same call of each burst would be held */
    bool is_impatient; /* the patience holds for the first two calls as well */
    bool may_glance;   /* calls come so often that one can be spent on preparing the first snapshot */
};

struct order {
    enum step step;
    enum purpose purpose;
    struct footing footing;
    struct knowledge known;
    bool listed, has_report, has_cache;
    struct capture capture;
    struct variant variant;
    struct clone_chain chain; /* of the clones that stay behind the new one; for an audit, of all */
    uint64_t fallback;        /* the entry of that chain, or the generic code */
    uint64_t rival;           /* the clone that a variant has to beat, or 0 */
    uint64_t rival_hash;
    unsigned serial;       /* of the clone to be made */
    uint64_t compile_ns;   /* that its cases may take */
    size_t growth;         /* the IR instructions that inlining may add */
    bool times_it;         /* in the snapshots */
    bool rounds_freely;    /* the audited clone may */
    struct unit *unit;     /* shared; for STEP_UNIT */
    uint64_t kernel_tally; /* in the application; for STEP_KERNEL */
};

/* What policy needs to know of a plan. */
struct prospect {
    size_t size;     /* in IR instructions, of all that is to be compiled */
    double promise;  /* see struct plan */
    double coverage; /* the same */
    double calling;  /* the share of its time that went to making the calls which are now inlined */
    bool has_major_fact, has_loop, has_inlined, may_cycle;
    bool interprets;
};

/* The share of the root's time that its facts and its inlining reshape. */
static inline double prospect_reshaped(struct prospect prospect)
{
    return prospect.promise + prospect.calling;
}

/* A job fills in the fields that it has news for; the others come back as they were sent. */
struct outcome {
    enum life_event event;
    struct refusal why;
    char notes[NOTE_TEXT_SIZE];
    /* A line for each value that was watched: its source line, 1 if it was fixed or 0, and, between tabs, its
       name, what was seen, why it was not fixed, and its file. */
    char values[VALUE_TEXT_SIZE];
    struct footing footing;
    struct knowledge known;
    struct prospect prospect;

    struct clone clone; /* its bytes are the worker's, and last until the next order */
    struct block block; /* of the clone */
    unsigned traits;
    double speed;        /* of the clone against its rival in the snapshots; 0 if unknown */
    bool speed_is_rough; /* the calls are too short or too long for it to say much */
    uint64_t held_ns;    /* how long the program was kept waiting */
    uint64_t cpu_ns;     /* of the worker and its stages, so far */
};
