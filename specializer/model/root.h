/* What is known of each hot function or loop. Only the supervisor writes it; a job gets a copy of the parts
   that it needs, and returns an outcome (job.h). The report is a view of it. */
#pragma once
#include "lifter/binary/function.h"
#include "patcher/site.h"
#include "specializer/model/clone.h"
#include "specializer/model/step.h"
#include "specializer/model/variant.h"

enum { MAX_ROOTS = 1024, MAX_LISTED_CASES = 64, MAX_RECORD_SIZE = 2048, VALUE_TEXT_SIZE = 8192 };

/* As the report shows it. */
#define ROOT_STATES(X) \
    X(GENERIC, generic) X(SPECIALIZED, specialized) X(DECLINED, declined) X(REVERTED, reverted)
enum root_state {
#define X(name, word) ROOT_##name,
    ROOT_STATES(X)
#undef X
};

/* Where the code of replay/harness.h is in the application. */
struct harness {
    uint64_t data;   /* a struct harness_data; 0 until it is built */
    uint64_t watch;  /* like the root: records the call, lets it be held, and passes it on */
    uint64_t time;   /* like the root: sends the call to one arm of a trial */
    uint64_t pace;   /* the same, timing whole runs of calls with what lies between them */
    uint64_t replay; /* void (callee, record, result, repeats), for a stage */
    uint16_t offsets[MAX_RECORD_SIZE / sizeof(uint64_t)]; /* of each argument in a record */
    size_t record_size, result_size;
    bool is_loop;
};

/* See replay/ledger.h. */
struct ledger {
    bool is_wanted, ignores_rule;
    bool is_full;                   /* the newest plan had all the cases that a dispatch takes */
    uint64_t entry, data;           /* in the application; the first is 0 unless calls reach it */
    uint64_t sets_seen, calls_seen; /* by the last attempt */
};

/* What jobs have put into the application for a root, once and for all. */
struct footing {
    struct site site;
    struct harness harness;
    struct ledger ledger;
    /* A loop cannot be called as the application has it, so its IR stands in: compiled quickly for
       rehearsals, and as it was built for trials. */
    uint64_t plain_loop, built_loop;
};

/* The values that earlier plans relied on. */
struct history {
    unsigned round, count;
    struct remembered {
        uint64_t identity, hash;
        unsigned round, changes;
    } values[64];
};

/* What a trial needs to know of the calls. */
struct trial_hints {
    uint64_t loop_budget; /* the iterations in one timed call of a loop */
    uint64_t sizing;      /* a bit for each argument on which a call's length depends */
};

/* What attempts have learned. The cache keeps it. */
struct knowledge {
    double
        missed_ns;  /* of a call that the clones miss, where such calls were found to matter little; else 0 */
    double call_ns; /* of the original; for a loop, one iteration */
    unsigned probes;    /* how often it has been profiled for a new clone */
    bool cautious;      /* a clone has differed from the original */
    bool ends_chain;    /* it has a fusible call that its callers may complete to a chain */
    size_t size;        /* of its own IR */
    bool is_tuning;     /* variants are left to try */
    bool is_ordered;    /* it is mostly one sum in order, which can have lanes only in a caller's loop */
    uint64_t plan_hash; /* of the last plan's facts; the same in any process that has the same values */
    struct trial_hints hints;
    struct history history;
    struct variant variant; /* the best so far */
    unsigned next_variant, traits;
};

/* A root's part in the report's figures. */
struct account {
    double cpu_ns; /* in it, in its clones, and in a function that was only the way to it */
    double saved_ns;
    double gain; /* of its live clones, or else of all; 0 if none has been measured */

    uint64_t launches; /* of a GPU kernel; 0 for any other root */
    double gpu_ns, gpu_saved_ns;
};

struct root {
    const struct function *function;
    bool listed; /* the user asked for it */
    enum step step;
    struct footing footing;
    struct knowledge known;
    LIST(struct clone *) clones; /* oldest first */
    struct life *life;           /* the driver's own */

    /* For the report. */
    enum root_state state;
    struct refusal why;
    char notes[NOTE_TEXT_SIZE];   /* a line each: discarded clones, bad fusion rules */
    char values[VALUE_TEXT_SIZE]; /* see struct outcome */
    double cpu_ns;                /* sampled in it and in its clones */
    struct account account;
    bool hidden;       /* it was only the way to another root */
    struct root *heir; /* the loop that is listed for its time then */
};

struct roots {
    LIST(struct root *) list;
};

#define FOR_ROOTS(item, roots)                                                      \
    for (struct root * item, *once_ = NULL; !once_; once_ = (struct root *)(roots)) \
        for (size_t at_ = 0; at_ < (roots)->list.count && (item = (roots)->list.items[at_]); at_++)

struct root *roots_find(const struct roots *roots, const struct function *function);

/* The newest live clone, or NULL. Older live ones take the calls that it misses. */
struct clone *root_head(const struct root *root);
struct clone_chain root_chain(const struct root *root);

/* Its reason, with the advice that fits it. The caller frees it. */
char *root_reason_text(const struct root *root);

/* Where calls go that no clone takes; 0 for a loop. */
uint64_t footing_generic(const struct footing *footing);

/* Logs a decision about a function. A note is also added to `notes`, of NOTE_TEXT_SIZE. */
void root_log(const struct function *function, const char *pattern, ...) PRINTF_LIKE(2);
void root_note(const struct function *function, char *notes, const char *pattern, ...) PRINTF_LIKE(3);

uint64_t program_age_ns(void);

/* Whether it could gain much more by being inlined into a loop, however long its calls are. */
bool root_wants_caller(const struct root *root);
