/* The unit: the hot functions that have no better clone of their own, compiled together (docs/unit.md). The
   supervisor shares this description with the worker that builds or audits it. */
#pragma once
#include "lifter/binary/function.h"
#include "specializer/model/clone.h"

enum { MAX_PARTS = 256, MAX_OPENED = 192, MAX_PACEMAKERS = 16, MAX_PATH_FRAMES = 16 };

/* The stack of one sample, innermost first; NULL where a frame's code has no IR. */
struct path {
    const struct function *frames[MAX_PATH_FRAMES];
    int depth;
};
typedef LIST(struct path) path_list;

/* A function or loop of the unit. The cache keeps this. */
struct unit_part {
    struct function_id id;
    bool has_code;       /* of its own; otherwise it was only inlined */
    bool is_entry;       /* its site leads into the unit */
    bool is_pacemaker;   /* its calls measure the program's progress */
    unsigned rehearsals; /* of an entry */
    double call_ns;      /* of an entry; for a loop, one iteration */
    char inlined[NOTE_TEXT_SIZE];
};

/* Where a part is in the application. */
struct part_place {
    struct range code;
    uint64_t entry; /* checks the stack first */
    uint64_t fork;  /* in a trial: counts the call, and sends it to one arm */
    uint64_t slot;  /* of a dispatch: the struct format_slot that its clone jumps by */
};

struct unit {
    struct unit_summary {
        size_t count;
        double gain;     /* in the progress of the whole program; 0 without a trial */
        double coverage; /* the share of that program's time which it took over */
        uint64_t compile_ns;
        uint64_t frame_size;
        double made_at_ns; /* of the program's CPU time */
        /* A bit for the hash of each operation of an interpreter that this unit or an earlier one has seen.
         */
        struct operations {
            uint8_t bits[512];
        } operations;
    } summary;
    struct unit_part parts[MAX_PARTS];

    uint64_t data; /* a struct unit_data */
    struct part_place places[MAX_PARTS];

    /* The worker lists a site here before it diverts it, so that the supervisor can always settle it. */
    _Atomic size_t opened_count;
    struct function_id opened[MAX_OPENED];
};

#define UNIT_DATA "autojit.unit"
struct unit_data {
    struct unit_shard {
        _Alignas(64) uint64_t progress[2][MAX_PACEMAKERS]; /* outside the unit, and within it */
        uint64_t forked;                                   /* calls that have passed a fork */
        uint64_t misses;                                   /* entries that were refused */
    } shards[TALLY_SHARDS];
    struct tallies detours;    /* as misses, which a rehearsal does not compare */
    int64_t detours_left;      /* below 0, the next one puts the interpreter's site to rest */
    _Alignas(64) uint64_t arm; /* of a trial: whether forks lead into the unit */
    uint64_t frame_size;
    struct part_words {
        uint64_t original; /* of a function; for a dispatch, its site's slot */
        uint64_t rival;    /* what its site led to before */
        uint64_t budget;   /* of a loop; 0 leaves the caller's */
    } words[MAX_PARTS];
};
