#include "specializer/driver/pool.h"

#include "common/base/options.h"
#include "common/ir/bridge.h"
#include "patcher/app.h"
#include "specializer/driver/worker.h"

#include <errno.h>
#include <execinfo.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Shared with one worker. A byte on their socket passes the turn. */
enum { MAILBOX_BYTES = 32 << 20 };
struct mailbox {
    struct order order;
    struct outcome outcome;
    uint8_t bytes[MAILBOX_BYTES];
};

static struct worker workers[MAX_WORKERS];

int pool_fd(void)
{
    static int fd = -1;
    return fd = fd < 0 ? epoll_create1(EPOLL_CLOEXEC) : fd;
}

size_t pool_size(void)
{
    size_t count = 0;
    for (size_t i = 0; i < MAX_WORKERS; i++)
        count += workers[i].root != NULL;
    return count;
}

void pool_confine(const cpu_set_t *cpus)
{
    for (size_t i = 0; i < MAX_WORKERS; i++)
        if (workers[i].root && workers[i].pid)
            sched_setaffinity(workers[i].pid, sizeof *cpus, cpus);
}

static void cap(int resource, rlim_t limit)
{
    struct rlimit old;
    if (getrlimit(resource, &old) == 0)
        setrlimit(resource, &(struct rlimit){MIN(limit, old.rlim_max), old.rlim_max});
}

static uint8_t *post(struct mailbox *mailbox, uint8_t *place, struct bytes *bytes)
{
    bytes->size = bytes->size <= (size_t)(mailbox->bytes + MAILBOX_BYTES - place) ? bytes->size : 0;
    bytes->data = bytes->size ? memcpy(place, bytes->data, bytes->size) : NULL;
    return place + bytes->size;
}

/* The frames are for a bug report. The signal comes again on return, and then ends the worker. */
static void on_crash(int number)
{
    (void)number;
    void *frames[32];
    if (errno == ENOMEM)
        _exit(EXIT_NO_MEMORY);
    if (log_is_enabled())
        backtrace_symbols_fd(frames, backtrace(frames, COUNT_OF(frames)), STDERR_FILENO);
}

static _Noreturn void serve(const struct worker *worker, int fd, const struct roots *roots)
{
    struct mailbox *mailbox = worker->mailbox;
    struct outcome *outcome = &mailbox->outcome;
    cap(RLIMIT_CORE, 0);
    for (const int *number = (int[]){SIGSEGV, SIGABRT, 0}; *number; number++)
        sigaction(*number, &(struct sigaction){.sa_handler = on_crash, .sa_flags = SA_RESETHAND}, NULL);
    bridge_exit_without_memory(EXIT_NO_MEMORY);
    cap(RLIMIT_DATA, (rlim_t)options.max_memory_mb << 20);
    app_take_lane(1 + (worker - workers));
    for (char turn; TEMP_FAILURE_RETRY(read(fd, &turn, 1)) == 1;) {
        cap(RLIMIT_CPU, process_cpu_ns(0) / SECOND + options.max_compile_seconds);
        worker_do(worker->root->function, roots, &mailbox->order, outcome);
        post(mailbox, post(mailbox, mailbox->bytes, &outcome->clone.object), &outcome->clone.bindings);
        if (write(fd, &turn, 1) != 1)
            break;
    }
    _exit(0);
}

struct worker *pool_start(struct root *root, const struct roots *roots)
{
    /* Places are taken in turn, so that a worker that is still dying shares no lane. */
    static size_t last;
    int ends[2];
    if (pool_size() == MAX_WORKERS || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return NULL;
    do
        last = (last + 1) % MAX_WORKERS;
    while (workers[last].root);
    struct worker *worker = &workers[last];
    *worker = (struct worker){.root = root, .fd = ends[0], .since_ns = now_ns()};
    worker->mailbox = mmap(NULL, sizeof *worker->mailbox, PROT_READ | PROT_WRITE,
                           MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    pid_t parent = getpid(), pid = worker->mailbox == MAP_FAILED ? -1 : fork();
    if (pid == 0) {
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
            _exit(1);
        serve(worker, ends[1], roots);
    }
    close(ends[1]);
    worker->pid = MAX(pid, 0);
    if (pid < 0) {
        pool_stop(worker);
        return NULL;
    }
    epoll_ctl(pool_fd(), EPOLL_CTL_ADD, worker->fd, &(struct epoll_event){.events = EPOLLIN});
    return worker;
}

void pool_order(struct worker *worker, const struct order *order)
{
    worker->mailbox->order = *order;
    worker->is_busy = true;
    worker->since_ns = now_ns();
    send(worker->fd, "", 1, MSG_NOSIGNAL);
}

void pool_demote(const struct worker *worker)
{
    enum { NICER = 10 };
    setpriority(PRIO_PROCESS, worker->pid, getpriority(PRIO_PROCESS, 0) + NICER);
}

static void explain_end(int status, struct refusal *why)
{
    int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (number == SIGXCPU)
        refuse(why, REASON_OUT_OF_TIME, "%s", "");
    else if (number == SIGKILL)
        refuse(why, REASON_KILLED, "%s", "");
    else if (!number && WEXITSTATUS(status) == EXIT_NO_MEMORY)
        refuse(why, REASON_OUT_OF_MEMORY, "%s", "");
    else
        refuse(why, REASON_COMPILER_FAILED, "%s", number ? strsignal(number) : "it gave up");
}

const struct outcome *pool_collect(struct worker *worker, uint64_t *cpu_ns)
{
    char turn;
    struct outcome *outcome = &worker->mailbox->outcome;
    ssize_t size = recv(worker->fd, &turn, 1, MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN)
        return NULL;
    if (size <= 0) {
        int status = 0;
        struct rusage usage = {0};
        wait4(worker->pid, &status, 0, &usage);
        worker->pid = 0;
        const struct order *order = &worker->mailbox->order;
        *outcome = (struct outcome){.event = EVENT_REFUSED, .footing = order->footing, .known = order->known};
        outcome->cpu_ns = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * (uint64_t)SECOND +
                          (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * US;
        explain_end(status, &outcome->why);
    }
    *cpu_ns = outcome->cpu_ns - MIN(worker->cpu_ns, outcome->cpu_ns);
    worker->cpu_ns = outcome->cpu_ns;
    worker->is_busy = false;
    worker->since_ns = now_ns();
    return outcome;
}

void pool_stop(struct worker *worker)
{
    /* Waiting for it to die would hold up every other root, so it is reaped with the next. */
    static LIST(pid_t) dying;
    for (size_t i = dying.count; i-- > 0;)
        if (waitpid(dying.items[i], NULL, WNOHANG))
            dying.items[i] = dying.items[--dying.count];
    if (worker->pid && kill(worker->pid, SIGKILL) == 0)
        LIST_ADD(dying, worker->pid);
    epoll_ctl(pool_fd(), EPOLL_CTL_DEL, worker->fd, NULL);
    close(worker->fd);
    if (worker->mailbox != MAP_FAILED)
        munmap(worker->mailbox, sizeof *worker->mailbox);
    worker->root = NULL;
}
