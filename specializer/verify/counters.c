#include "specializer/verify/counters.h"

#include "common/base/options.h"

#include <errno.h>
#include <glob.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static const struct event {
    const char *name;
    uint64_t config;
    bool in_kernel; /* counted in user space only, it would always be zero */
} events[][MAX_COUNTERS] = {
    [COUNTERS_HARDWARE] = {{"cycles", PERF_COUNT_HW_CPU_CYCLES, false},
                           {"instructions", PERF_COUNT_HW_INSTRUCTIONS, false},
                           {"branch_misses", PERF_COUNT_HW_BRANCH_MISSES, false},
                           {"cache_misses", PERF_COUNT_HW_CACHE_MISSES, false}},
    [COUNTERS_SOFTWARE] = {{"task_clock_ns", PERF_COUNT_SW_TASK_CLOCK, false},
                           {"page_faults", PERF_COUNT_SW_PAGE_FAULTS, false},
                           {"context_switches", PERF_COUNT_SW_CONTEXT_SWITCHES, true},
                           {"cpu_migrations", PERF_COUNT_SW_CPU_MIGRATIONS, true}},
};

static struct counter {
    LIST(int) threads; /* a descriptor each */
    int error;         /* why it is not counted */
} counters[MAX_COUNTERS];

static bool opened, includes_children;

static const struct event *event_at(unsigned index)
{
    return &events[options.counters == COUNTERS_SOFTWARE ? COUNTERS_SOFTWARE : COUNTERS_HARDWARE][index];
}

const char *counter_name(unsigned index)
{
    return event_at(index)->name;
}

static int open_event(const struct event *event, pid_t thread)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = options.counters == COUNTERS_SOFTWARE ? PERF_TYPE_SOFTWARE : PERF_TYPE_HARDWARE,
        .config = event->config,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .inherit = 1,
        .inherit_thread = 1,
        .exclude_kernel = !event->in_kernel,
        .exclude_hv = 1,
    };
    int fd = (int)syscall(SYS_perf_event_open, &attributes, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0 && errno == EINVAL) { /* before Linux 5.13 */
        attributes.inherit_thread = 0;
        fd = (int)syscall(SYS_perf_event_open, &attributes, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
        includes_children |= fd >= 0;
    }
    return fd;
}

static void give_up(struct counter *counter, int error)
{
    FOR_LIST (fd, counter->threads)
        close(*fd);
    counter->threads.count = 0;
    counter->error = error;
}

static bool have_descriptors(size_t count)
{
    enum { KEPT_FOR_OTHER_USES = 256 };
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (limit.rlim_cur >= count + KEPT_FOR_OTHER_USES)
        return true;
    limit.rlim_cur = count + KEPT_FOR_OTHER_USES;
    return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

/* A sum over only some threads would be a wrong number, so one refusal ends the event. */
static int open_threads(struct counter *counter, const struct event *event, const glob_t *threads)
{
    if (!have_descriptors(MAX_COUNTERS * threads->gl_pathc))
        return EMFILE;
    for (size_t i = 0; i < threads->gl_pathc; i++) {
        int fd = open_event(event, (pid_t)strtol(strrchr(threads->gl_pathv[i], '/') + 1, NULL, 10));
        if (fd >= 0)
            LIST_ADD(counter->threads, fd);
        else if (errno != ESRCH)
            return errno;
    }
    return counter->threads.count ? 0 : ESRCH;
}

void counters_open(pid_t pid)
{
    opened = options.counters != COUNTERS_OFF;
    if (!opened)
        return;
    /* Listed first: a thread that inherits an event must not be given another. */
    char *pattern = format("/proc/%d/task/*", pid);
    glob_t threads = {0};
    glob(pattern, GLOB_NOSORT, NULL, &threads);
    for (unsigned i = 0; i < MAX_COUNTERS; i++) {
        give_up(&counters[i], 0);
        int error = open_threads(&counters[i], event_at(i), &threads);
        if (error)
            give_up(&counters[i], error);
    }
    globfree(&threads);
    free(pattern);
}

static double total(struct counter *counter)
{
    double sum = 0;
    FOR_LIST (fd, counter->threads) {
        struct {
            uint64_t count, enabled_ns, running_ns;
        } value;
        /* Callers subtract totals that are milliseconds apart, where scaling a multiplexed event is a guess.
         */
        if (read(*fd, &value, sizeof value) != sizeof value || value.running_ns < value.enabled_ns)
            give_up(counter, EBUSY);
        else
            sum += (double)value.count;
    }
    return counter->threads.count ? sum : -1;
}

void counters_read(double values[MAX_COUNTERS])
{
    for (unsigned i = 0; i < MAX_COUNTERS; i++)
        values[i] = total(&counters[i]);
}

static const char *explain(int error, const struct event *event)
{
    switch (error) {
    case EACCES:
    case EPERM:
    case ENOSYS:
        return event->in_kernel ? "perf_event_open is denied; set kernel.perf_event_paranoid to 1 or less"
                                : "perf_event_open is denied; set kernel.perf_event_paranoid to 2 or less, "
                                  "and in a container "
                                  "allow that system call";
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
        return "this machine has no such hardware counter; enable the PMU of a virtual machine, or set "
               "counters=software";
    case EBUSY:
        return "the CPU's counters were shared for part of the time; stop other profilers, and keep to one "
               "kind "
               "of core";
    case EMFILE:
        return "the program has too many threads; raise the limit on open files";
    default:
        return strerror(error);
    }
}

const char *counters_status(void)
{
    if (!opened)
        return options.counters == COUNTERS_OFF ? "No perf events are counted: counters=off."
                                                : "No perf events were opened.";
    static char *text;
    size_t size;
    free(text);
    FILE *stream = open_memstream(&text, &size);
    double values[MAX_COUNTERS];
    counters_read(values);
    unsigned counted = 0, missing = 0, first_missing = 0;
    for (unsigned i = 0; i < MAX_COUNTERS; i++)
        if (values[i] >= 0)
            fprintf(stream, "%s%s", counted++ ? ", " : "Counted: ", counter_name(i));
    if (counted && includes_children)
        fputs(" (child processes included)", stream);
    for (unsigned i = 0; i < MAX_COUNTERS; i++) {
        if (values[i] >= 0)
            continue;
        first_missing = missing ? first_missing : i;
        fprintf(stream, "%s%s",
                missing++ ? ", "
                : counted ? "; not counted: "
                          : "Not counted: ",
                counter_name(i));
    }
    if (missing)
        fprintf(stream, " (%s)", explain(counters[first_missing].error, event_at(first_missing)));
    fputc('.', stream);
    fclose(stream);
    return text;
}
