#include "specializer/replay/stage_process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long a stage may fail to answer, on a busy machine too, before it counts as lost. */
enum { PATIENCE_NS = 2 * SECOND, POLL_NS = MS, SHORTEST_POLL_NS = 100 * US };

__asm__(".pushsection .rodata\n"
        "stage_image: .incbin \"stage/image\"\n"
        "stage_image_end:\n"
        ".popsection");
extern const char stage_image[], stage_image_end[];

struct instant {
    uint64_t ticks, ns;
};

static struct instant instant_now(void)
{
    /* The tightest of a few tries: any one may be interrupted. */
    struct instant best = {0};
    uint64_t tightest = UINT64_MAX;
    for (int i = 0; i < 3; i++) {
        uint64_t before = __rdtsc(), ns = now_ns(), spread = __rdtsc() - before;
        if (spread < tightest) {
            tightest = spread;
            best = (struct instant){before + spread / 2, ns};
        }
    }
    return best;
}

static struct instant origin;

uint64_t ticks_to_ns(uint64_t ticks)
{
    static struct instant latest;
    if (!latest.ns || latest.ns - origin.ns < 10ULL * MS)
        latest = instant_now();
    double ns = (double)ticks * (double)(latest.ns - origin.ns) / (double)(latest.ticks - origin.ticks);
    return (uint64_t)MIN(ns, (double)INT64_MAX);
}

/* Its number lies above those that the stage is given. */
static int memory_file(size_t size)
{
    enum { MAY_EXECUTE = 0x10 }; /* MFD_EXEC: vm.memfd_noexec asks for it, kernels before 6.3 refuse it */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) || size > limit.rlim_cur)
        return -1;
    int first = memfd_create("autojit-stage", MFD_CLOEXEC | MAY_EXECUTE);
    if (first < 0 && errno == EINVAL)
        first = memfd_create("autojit-stage", MFD_CLOEXEC);
    if (first < 0)
        return -1;
    int fd = ftruncate(first, (off_t)size) ? -1 : fcntl(first, F_DUPFD_CLOEXEC, IMAGE_FD + 1);
    close(first);
    return fd;
}

static void *map_file(int fd, size_t size)
{
    void *view = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (view == MAP_FAILED)
        return NULL;
    madvise(view, size, MADV_DONTDUMP);
    return view;
}

static int scratch_fd = -1;

void *scratch_memory(void)
{
    static void *view;
    if (!view) {
        scratch_fd = memory_file(SCRATCH_SIZE);
        view = map_file(scratch_fd, SCRATCH_SIZE);
    }
    /* No stage can start then, but the worker still has its memory. */
    if (!view)
        view = allocate(1, SCRATCH_SIZE);
    return view;
}

void scratch_clear(size_t offset, size_t size)
{
    if (fallocate(scratch_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size) < 0)
        memset((uint8_t *)scratch_memory() + offset, 0, size);
}

static int image_fd(void)
{
    static int fd = -1;
    ssize_t size = (ssize_t)((uintptr_t)stage_image_end - (uintptr_t)stage_image);
    if (fd < 0 && (fd = memory_file(size)) >= 0 && write(fd, stage_image, size) != size) {
        close(fd);
        fd = -1;
    }
    /* A program that cannot be read is not dumpable from its first instruction on. */
    if (fd >= 0 && !app_facts()->dumpable)
        (void)fchmod(fd, S_IXUSR | S_IXGRP | S_IXOTH);
    return fd;
}

static pid_t spawn(int store_fd)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    scratch_memory();
    _Static_assert(IMAGE_FD == 2, "the path below names it");
    pid_t pid = 0;
    bool failed = posix_spawn_file_actions_adddup2(&actions, store_fd, STORE_FD) ||
                  posix_spawn_file_actions_adddup2(&actions, scratch_fd, SCRATCH_FD) ||
                  posix_spawn_file_actions_adddup2(&actions, image_fd(), IMAGE_FD) ||
                  posix_spawn_file_actions_addclosefrom_np(&actions, IMAGE_FD + 1) ||
                  posix_spawn(&pid, "/proc/self/fd/2", &actions, NULL, (char *[]){"autojit-stage", NULL},
                              (char *[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    return failed ? 0 : pid;
}

static void end_process(struct stage *stage)
{
    if (stage->pid) {
        kill(stage->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(stage->pid, NULL, 0));
    }
    stage->pid = 0;
}

/* Of the run's limit, by the wall clock and without the time spent copying. */
static uint64_t time_left_ns(const struct stage *stage)
{
    uint64_t started = stage->store->replies.started, now = __rdtsc(),
             limit = stage->store->orders.run.limit_ns;
    if (!started || now < started)
        return limit ? limit : POLL_NS;
    return limit - MIN(ticks_to_ns(now - started), limit);
}

static bool await_reply(struct stage *stage)
{
    struct orders *orders = &stage->store->orders;
    const struct side *other = &stage->store->replies.side;
    uint64_t timeout = MIN(MAX(orders->run.limit_ns, SHORTEST_POLL_NS), POLL_NS);
    for (uint64_t before = now_ns();;) {
        turn_wait(&orders->side, other, stage->turns, &(struct timespec){.tv_nsec = (long)timeout});
        /* A long gap means that the worker itself was stopped. */
        uint64_t now = now_ns();
        stage->waited_ns += MIN(now - before, 20ULL * POLL_NS);
        before = now;
        uint32_t turns = other->turns;
        if (turns == stage->turns + 1)
            return true;
        if (waitpid(stage->pid, NULL, WNOHANG))
            stage->pid = 0;
        bool silent =
            stage->waited_ns > PATIENCE_NS && (stage->waited_ns - PATIENCE_NS) / 8 > orders->run.limit_ns;
        if (!stage->pid || turns != stage->turns || silent) {
            end_process(stage);
            return false;
        }
        uint64_t left = time_left_ns(stage);
        timeout = MIN(MAX(left, SHORTEST_POLL_NS), POLL_NS);
        if (!left) {
            orders->overdue = true;
            kill(stage->pid, SIGALRM);
        }
    }
}

bool stage_order(struct stage *stage, enum order order)
{
    if (!stage->pid)
        return false;
    struct orders *orders = &stage->store->orders;
    if (order == ORDER_RUN) {
        orders->overdue = false;
        stage->waited_ns = 0;
    }
    orders->order = order;
    turn_pass(&orders->side, &stage->store->replies.side, ++stage->turns);
    return await_reply(stage);
}

bool stage_start(struct stage *stage)
{
    if (!origin.ns)
        origin = instant_now();
    *stage = (struct stage){0};
    int fd = memory_file(sizeof *stage->store);
    if (fd < 0)
        return false;
    stage->store = map_file(fd, sizeof *stage->store);
    if (stage->store) {
        stage->store->orders.worker_pid = getpid();
        stage->pid = spawn(fd);
    }
    close(fd);
    if (!stage->pid)
        return false;
    /* Pages allocated now are not allocated while the application waits. */
    madvise(stage->store->copies, 256 << 10, MADV_POPULATE_WRITE);
    if (!await_reply(stage))
        return false;
    memcpy(stage->allocator, stage->store->replies.allocator, sizeof stage->allocator);
    return true;
}

void stage_stop(struct stage *stage)
{
    end_process(stage);
    if (stage->store)
        munmap(stage->store, sizeof *stage->store);
}
