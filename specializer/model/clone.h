/* One piece of code that has been live: a dispatch over one or more cases. */
#pragma once
#include "common/base/base.h"

enum { MAX_COUNTERS = 4, GUARD_TEXT_SIZE = 4096, NOTE_TEXT_SIZE = 1024, MAX_CHECKPOINTS = 256 };

/* Of one call (for a loop, of one iteration), as a trial measured it. */
struct cost {
    double ns;                     /* 0 if it was not measured */
    double counters[MAX_COUNTERS]; /* negative where not counted */
};

/* What a clone counts in the application, spread over cache lines by thread. */
enum { TALLY_SHARDS = 16 };
struct tally {
    _Alignas(64) uint64_t hits; /* only if there is a report */
    uint64_t misses;            /* calls that it passed on */
    uint64_t exits;             /* times that it went on in generic code */
    uint64_t strays;            /* times that it came to code which no captured call had run */
};

#define CLONE_TALLIES "autojit.tallies"
struct tallies {
    struct tally shards[TALLY_SHARDS];
    uint64_t loop_budget;             /* 0: the most */
    uint64_t frame_size;              /* what the stack must have room for; 0 if that is not in doubt */
    uint8_t barred[MAX_CHECKPOINTS];  /* vector code that is switched off */
    uint8_t reached[MAX_CHECKPOINTS]; /* in a rehearsal; see passes/loops/reach.h */
};

struct clone {
    char guards[GUARD_TEXT_SIZE]; /* a line per guard; an empty line between cases */
    char inlined[NOTE_TEXT_SIZE]; /* a symbol per line */
    char loops[GUARD_TEXT_SIZE]; /* a line per loop: its source line, 1 if it was transformed or 0, and, after
                                   tabs, how or why, and its file */
    char variant[96];
    uint64_t entry;
    uint64_t fallback; /* takes the calls that it misses: an older clone, or the original */
    struct range code;
    uint64_t tallies;                 /* in the application: a struct tallies */
    uint64_t loop_budget, frame_size; /* as it has them there */
    uint8_t barred[MAX_CHECKPOINTS];  /* likewise */
    uint64_t hash;                    /* of its object file */
    uint64_t lineage;                 /* the hash of the clone from which tuning led to this one */
    uint64_t plan_hash;               /* see struct knowledge */
    uint64_t hits, misses;            /* as last read */
    uint64_t compile_ns, live_at_ns;  /* the latter since the program's start */
    uint64_t withdrawn_at_ns;         /* 0 while it is live */
    struct cost before, after;        /* of the original, and of this */
    unsigned rehearsals,
        audits; /* the calls on which it matched the original before it went live, and after */
    unsigned fusions, cases;
    bool is_guarded; /* it is entered through checks of the stack or of floating-point traps */
    bool is_paced;   /* its trial timed runs of calls, with what lies between them */
    bool is_in_unit; /* then it has no tallies, and its costs give only its gain */
    bool cautious, cached, counts_hits, rounds_freely;
    struct bytes object, bindings; /* for the cache; empty without one */
};

/* The tallies of a root's live clones, oldest first. Each passes the calls that it misses to the one before.
 */
enum { MAX_CHAIN = 16 };
struct clone_chain {
    unsigned count;
    uint64_t tallies[MAX_CHAIN];
};

struct tally tallies_sum(const struct tallies *tallies);

/* Over the original; 0 until its trial has ended. */
static inline double clone_speedup(const struct clone *clone)
{
    return clone && clone->after.ns > 0 ? clone->before.ns / clone->after.ns : 0;
}

bool has_line(const char *lines, const char *line);

/* Appends a line unless it is there already or does not fit. */
void add_line(char *lines, size_t capacity, const char *line);
