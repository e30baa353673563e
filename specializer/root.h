/* What is known of each hot function or loop. The table lives in memory that the supervisor shares with its
   worker; the report is a view of it. */
#pragma once
#include "lifter/lifter.h"
#include "patcher/site.h"

enum { MAX_ROOTS = 1024, MAX_CLONES = 16, GUARD_TEXT_SIZE = 4096, NOTE_TEXT_SIZE = 1024 };

#define ROOT_STATES(X) X(GENERIC, generic) X(SPECIALIZED, specialized) X(DECLINED, declined) X(REVERTED, reverted)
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

/* One piece of code that has been live: a dispatch over one or more cases. */
struct clone {
    char guards[GUARD_TEXT_SIZE]; /* a line per guard; an empty line between cases */
    char inlined[NOTE_TEXT_SIZE]; /* a symbol per line */
    char variant[64];
    uint64_t entry;
    struct range code;
    uint64_t tallies; /* in the application: a struct tallies */
    uint64_t hits, misses; /* as last read from there */
    uint64_t compile_ns, live_at_ns; /* the latter since the program's start */
    uint64_t withdrawn_at_ns;        /* 0 while it is live */
    struct cost before, after;
    unsigned rehearsals; /* the calls on which it matched the original */
    unsigned fusions;
    bool cautious, cached;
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
};

struct roots {
    unsigned count;
    double cpu_ns; /* all that was sampled */
    struct root list[MAX_ROOTS];
};
