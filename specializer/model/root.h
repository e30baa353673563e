/* What is known of each hot function or loop. The table lives in memory that the supervisor shares with its
   worker; the report is a view of it. */
#pragma once
#include "lifter/binary/function.h"
#include "patcher/site.h"

enum { MAX_ROOTS = 1024, MAX_CLONES = 16, GUARD_TEXT_SIZE = 4096, NOTE_TEXT_SIZE = 1024 };

#define ROOT_STATES(X) \
    X(GENERIC, generic) X(SPECIALIZED, specialized) X(DECLINED, declined) X(REVERTED, reverted)
enum root_state {
#define X(name, word) ROOT_##name,
    ROOT_STATES(X)
#undef X
};

enum { MAX_COUNTERS = 4 };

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
    uint64_t exits;             /* calls that it began, and finished in generic code */
};
#define CLONE_TALLIES "autojit.tallies"
struct tallies {
    struct tally shards[TALLY_SHARDS];
    uint64_t loop_budget; /* 0: the most */
};

/* How a clone is optimized: a setting for each knob, 0 being the first guess. */
enum knob {
    KNOB_WIDTH,
    KNOB_LOOPS,
    KNOB_UNROLL,
    KNOB_STRAIGHT,
    KNOB_TAIL,
    KNOB_GATHER,
    KNOB_BRANCHLESS,
    KNOB_CHECKS,
    KNOB_COUNT
};
enum { CHECKS_ALL, CHECKS_AT_ENTRY, CHECKS_NONE }; /* of overlap */
struct variant {
    uint8_t settings[KNOB_COUNT];
};

/* The values that earlier plans relied on. */
struct history {
    unsigned round, count;
    struct remembered {
        uint64_t key, hash;
        unsigned round, changes;
    } values[64];
};

/* One piece of code that has been live: a dispatch over one or more cases. */
struct clone {
    char guards[GUARD_TEXT_SIZE]; /* a line per guard; an empty line between cases */
    char inlined[NOTE_TEXT_SIZE]; /* a symbol per line */
    char variant[64];
    uint64_t entry;
    uint64_t fallback; /* takes the calls that it misses: an older clone, or the original */
    struct range code;
    uint64_t tallies;                /* in the application: a struct tallies */
    uint64_t hits, misses;           /* as last read from there */
    uint64_t compile_ns, live_at_ns; /* the latter since the program's start */
    uint64_t withdrawn_at_ns;        /* 0 while it is live */
    struct cost before, after;
    unsigned rehearsals; /* the calls on which it matched the original */
    unsigned fusions;
    bool cautious, cached, counts_hits;
    const struct record *record; /* what the cache needs to store it; see cache.c */
};

/* A short call gains something from being inlined into its caller; a tiny one, more than from a clone of its
   own. */
enum { SHORT_CALL_NS = 1000, TINY_CALL_NS = 80 };

static const double MUCH_HEAT = 0.25;

enum task {
    TASK_NONE,
    TASK_VET,   /* nothing is patched until its IR shows that it may be */
    TASK_WATCH, /* the supervisor waits for a call */
    TASK_SPECIALIZE,
    TASK_TUNE,
};

/* See ledger.h. */
struct ledger {
    bool is_wanted, ignores_rule;
    bool is_full;                   /* the newest plan had all the cases that a dispatch takes */
    uint64_t entry, data;           /* in the application; the first is 0 unless calls reach it */
    uint64_t sets_seen, calls_seen; /* by the last attempt */
};

struct root {
    const struct function *function;
    enum root_state state;
    struct refusal why;
    char notes[NOTE_TEXT_SIZE]; /* a line each: discarded clones, bad fusion rules */
    double cpu_ns;              /* sampled in it and in its clones */
    struct site site;
    struct clone clones[MAX_CLONES];
    unsigned clone_count;

    bool listed;            /* the user asked for it */
    bool hidden;            /* the report leaves it out: it was only the way to another root */
    bool working;           /* a worker has it */
    bool ends_chain;        /* it has a fusible call that its callers may complete to a chain */
    bool unloaded;          /* by dlclose */
    enum task task;         /* what a worker should do next */
    unsigned probes;        /* how often it has been specialized, or that was tried */
    bool cautious;          /* a clone differed in rehearsal */
    double call_ns;         /* of the original; for a loop, one iteration */
    uint64_t original_loop; /* its IR, compiled as it was built */
    struct ledger ledger;
    double price_ns; /* the budget that its next attempt waits for, where no core is idle */
    struct history history;
    struct variant variant; /* the best so far */
    unsigned next_variant;
    unsigned traits; /* which knobs could change its code (optimize.c) */
    uint64_t hash;   /* of the newest clone's code */
};

struct roots {
    unsigned count;
    double cpu_ns;          /* all that was sampled */
    double harm_ns;         /* what holds and trials have cost the application */
    _Atomic bool has_queue; /* a root waits for its first clone, so tuning should give way */
    struct root list[MAX_ROOTS];
};

struct root *roots_find(struct roots *roots, const struct function *function);
struct root *roots_add(struct roots *roots, const struct function *function); /* NULL if the table is full */

/* The newest live clone, or NULL. Older live ones take the calls that it misses. */
struct clone *root_head(const struct root *root);

/* Lists a clone as live from now on. NULL if the root has had too many. */
struct clone *root_add_clone(struct root *root, const struct clone *clone);
void clone_withdraw(struct clone *clone);

/* Settles the site on the newest live clone, and derives the state. `why` says why there is none. */
void root_conclude(struct root *root, const struct refusal *why);

struct tally tallies_sum(const struct tallies *tallies);

/* Sums, over the live clones from the oldest on, the calls that none of them finished. */
void add_failures(struct tally *failures, struct tally tally, bool *is_oldest);

/* Logs a decision about a root; a note also goes into the report. */
void root_log(const struct root *root, const char *pattern, ...) PRINTF_LIKE(2);
void root_note(struct root *root, const char *pattern, ...) PRINTF_LIKE(2);

/* Appends a line unless it is there already or does not fit. */
void add_line(char *lines, size_t capacity, const char *line);

uint64_t program_age_ns(void);
