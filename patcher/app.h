/* The application, as the compiler process sees it. Every call is a request to the keeper
   (common/protocol/channel.h). Results are 0 or a count, or a negative errno. */
#pragma once
#include "common/base/base.h"
#include "common/protocol/channel.h"

#include <sys/types.h>

/* Takes over the descriptors that the keeper passed, the application's stderr among them. */
int app_connect(void);
const struct app_facts *app_facts(void);

/* The supervisor has lane 0, and each worker another. A new worker calls this first; whatever a dead
   worker left unanswered is dropped. */
void app_take_lane(unsigned index);

/* Any size; an unreadable or unwritable address gives -EFAULT. An aligned 8-byte write is atomic. */
int app_read(uint64_t address, void *buffer, size_t size);
int app_write(uint64_t address, const void *buffer, size_t size);

/* Lets the library's constructor return, where it waits for the configuration and the cache. */
void app_ready(void);

/* Takes the samples that came since the last call. */
int app_samples(struct sample *samples, int capacity);
void app_set_sample_period(uint64_t period_ns);
uint64_t process_cpu_ns(pid_t pid); /* 0 once it has ended */
uint64_t app_cpu_ns(void);          /* of all its threads */

/* How many processes autojit may have in all, the keeper included, without taking one that the program could
   need under RLIMIT_NPROC or a control group's pids.max. Over a thousand where no limit is near. */
unsigned app_spare_processes(void);

/* The CPUs' worth of time that its control group and that group's ancestors allow, or INFINITY. Both of these
 * are cheap, and up to a second old. */
double app_cpu_quota(void);

/* A descriptor for reading, even if the application is not dumpable. */
int app_open(enum app_file file);

/* Whether the program has made fat code differ from its file, or has left it writable. No clone may then run.
   A later change ends the compiler, so the answer holds. */
bool app_code_is_changed(void);

/* Grows whenever dlclose has unloaded something. The sites of an unloaded object give -ESTALE. */
uint64_t app_unload_count(void);

/* The address of its struct kernel_board, as of the last request; 0 until it has launched a GPU kernel. */
uint64_t app_kernel_board(void);

/* Each event is reported once; app_resume() answers all that have been. */
enum app_event {
    APP_QUIET,   /* the time ran out, or `other_fd` is readable */
    APP_WAITING, /* a thread waits in autojit_wait(), until app_resume() */
    APP_EXITING, /* it waits for its report, until app_resume() */
    APP_GONE,    /* it has ended, run exec, or stood down */
};
enum app_event app_wait(int other_fd, uint64_t timeout_ns);
void app_resume(void);

/* Arms the hold at `hold` (a struct hold in arena data), and waits until a thread is held there.
   On -ETIMEDOUT, which an early app_release() also brings about, the hold is disarmed again. The thread goes
   on at app_release(), or after `limit_ns`. */
int app_hold(uint64_t hold, uint64_t timeout_ns, uint64_t limit_ns, struct hold *held);
void app_release(uint64_t hold);

struct mapping {
    struct range range;
    uint64_t offset, inode;
    bool readable, writable, executable, shared;
    bool is_foreign; /* code that the program has moved into another file, as of hugetlbfs */
    char *path;      /* "" if anonymous; code that was moved keeps the path, inode and offset of its object */
};
struct maps {
    LIST(struct mapping) list; /* by address */
};
int app_maps(struct maps *maps); /* replaces what `maps` held */
void maps_free(struct maps *maps);
const struct mapping *maps_find(const struct maps *maps, uint64_t address);
