/* The workers. Each is a process that serves one root and keeps its IR, calls and profile from one job to the
   next, so a crash or a runaway compile loses nothing else. */
#pragma once
#include "specializer/model/job.h"
#include "specializer/policy/budget.h"

#include <sched.h>
#include <sys/types.h>

struct worker {
    struct root *root; /* NULL while the place is free */
    bool is_busy;
    uint64_t since_ns; /* its last order or outcome */
    enum seat seat;

    pid_t pid; /* 0 once it has died */

    /* The pool's own fields follow. */
    int fd;
    struct mailbox *mailbox;
    uint64_t cpu_ns;
};

/* Readable when an outcome is there. */
int pool_fd(void);

size_t pool_size(void);
void pool_confine(const cpu_set_t *cpus);

/* NULL if there is no room. */
struct worker *pool_start(struct root *root, const struct roots *roots);
void pool_order(struct worker *worker, const struct order *order);

/* The outcome of its job, which lasts until the next order; NULL if there is none yet. A worker that has died
   gives a refusal. `cpu_ns` is the job's own. */
const struct outcome *pool_collect(struct worker *worker, uint64_t *cpu_ns);

void pool_stop(struct worker *worker);

/* From now on it gets a tenth of a core that it has to share. That cannot be undone. */
void pool_demote(const struct worker *worker);
