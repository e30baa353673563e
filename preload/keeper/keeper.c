#include "preload/keeper/keeper.h"

#include "preload/keeper/code.h"
#include "preload/keeper/hold.h"
#include "preload/keeper/sampler.h"
#include "preload/keeper/serve.h"
#include "preload/keeper/sites.h"
#include "preload/process/limits.h"
#include "preload/process/process.h"
#include "preload/process/texts.h"
#include "preload/process/threads.h"

#include <linux/membarrier.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/single_threaded.h>
#include <sys/wait.h>

enum { STACK_SIZE = 192 << 10, WATCH_NS = 5 * MS, TURN_NS = 50 * US };
enum { LONGEST_GAP_NS = 100 * MS, SILENCE_LIMIT_NS = 2 * SECOND, LEAVE_LIMIT_NS = 500 * MS };

struct keeper keeper;

static _Atomic enum keeper_state state;
static _Atomic unsigned bars;
static char *stack;

/* The caller has blocked signals, so no handler can wait for a change that it has interrupted. */
static bool begin_change(enum keeper_state from)
{
    return atomic_compare_exchange_strong(&state, &from, KEEPER_CHANGING);
}

static void count_spare_processes(void *count)
{
    *(uint64_t *)count = limits_read("/proc/self").spare_processes;
}

static enum keeper_state launch(void)
{
    if (bars) /* read after the state was taken; keeper_stop() does the reverse */
        return KEEPER_ABSENT;
    uint64_t spare_processes = 0;
    process_use_files(count_spare_processes, &spare_processes);
    if (spare_processes < FEWEST_PROCESSES) {
        process_note_obstacle("RLIMIT_NPROC or the control group's pids.max leaves too few processes");
        return KEEPER_LOST;
    }
    texts_learn(getauxval(AT_PHDR));
    /* This is quick only while nobody shares the memory. Otherwise the keeper does it. */
    if (__libc_single_threaded)
        SYS(membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE);
    process.facts.hold_function = (uint64_t)hold_thread;
    process.facts.clone_words = (uint64_t)&clone_words;
    process.facts.waiter = (uint64_t)&hold_waiter;
    process.facts.restarted = keeper.compiler_started;
    process.facts.dumpable = SYS(prctl, PR_GET_DUMPABLE) == 1;
    keeper.exiting = keeper.leaving = false;
    keeper.starts++;
    keeper.silent_ns = 0;
    keeper.resumed = keeper.raised;
    /* With exit signal 0, neither wait() nor SIGCHLD tells the program of this child. */
    const long flags = CLONE_VM | CLONE_FILES | CLONE_UNTRACED | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID;
    stack = stack ? stack : map_zeros(STACK_SIZE);
    long pid = stack && code_prepare() ? clone_task(flags, stack + STACK_SIZE, serve, NULL, &keeper.pid) : -1;
    if (pid < 0) {
        process_note_obstacle("the process's limits do not let it start");
        return KEEPER_LOST;
    }
    process.facts.keeper_pid = (int32_t)pid;
    return KEEPER_RUNNING;
}

void keeper_start(void)
{
    uint64_t mask = block_signals();
    if (begin_change(KEEPER_ABSENT))
        state = launch();
    restore_signals(mask);
}

static void fall_back(void)
{
    hold_release_all();
    sites_fall_back();
    sampler_reset();
}

static void finish(uint64_t patience_ns)
{
    uint64_t mask = block_signals();
    if (begin_change(KEEPER_RUNNING)) {
        int pid = process.facts.keeper_pid, status = 0;
        bool alive = keeper.pid;
        keeper.leaving = true;
        if (patience_ns)
            keeper_nudge();
        for (uint64_t deadline = monotonic_ns() + patience_ns; keeper.pid && monotonic_ns() < deadline;)
            nap(TURN_NS);
        if (keeper.pid) {
            SYS(kill, -pid, SIGKILL);
            SYS(kill, pid, SIGKILL);
        }
        SYS(wait4, pid, &status, __WCLONE);
        if (!alive && WIFSIGNALED(status))
            process_log("the compiler process", "its keeper was killed; the program runs on");
        fall_back();
        state = alive || keeper.exiting ? KEEPER_ABSENT : KEEPER_LOST;
    }
    restore_signals(mask);
}

enum keeper_state keeper_state(void)
{
    if (state == KEEPER_RUNNING && !keeper.pid)
        finish(0);
    return state;
}

void keeper_check(void)
{
    static _Atomic uint64_t checked_at;
    uint64_t now = monotonic_ns(), last = atomic_exchange(&checked_at, now), gap = now - MIN(now, last);
    /* In a long gap, the program may have been stopped too. */
    if ((keeper.silent_ns += MIN(gap, LONGEST_GAP_NS)) > SILENCE_LIMIT_NS)
        finish(0);
}

void keeper_stop(bool thorough)
{
    bars++;
    keeper.was_barred = true;
    for (enum keeper_state seen; (seen = state) == KEEPER_RUNNING || seen == KEEPER_CHANGING;)
        if (seen == KEEPER_RUNNING)
            finish(thorough ? LEAVE_LIMIT_NS : 0);
        else
            nap(TURN_NS);
}

void keeper_allow(void)
{
    /* A child of fork starts from zero. */
    for (unsigned seen = bars; seen && !atomic_compare_exchange_weak(&bars, &seen, seen - 1);)
        continue;
}

struct withdrawal {
    struct range claimed;
    pid_t caller;
};

static void unpatch(void *record)
{
    const struct withdrawal *withdrawal = record;
    if (code_attach() == 0)
        sites_inherit();
    if (code_has_stubs_in(withdrawal->claimed) && sites_forget() &&
        threads_await_progress(withdrawal->caller))
        code_drop_stubs_in(withdrawal->claimed);
}

void keeper_withdraw(struct range claimed)
{
    if (!process_is_ours()) {
        sites_unsettle();
        return;
    }
    uint64_t mask = block_signals();
    enum keeper_state before;
    while ((before = state) == KEEPER_CHANGING || !begin_change(before))
        nap(TURN_NS);
    if (sites_unsettle() || code_has_stubs_in(claimed))
        run_apart(unpatch, &(struct withdrawal){claimed, (pid_t)SYS(gettid)});
    state = before;
    restore_signals(mask);
}

void keeper_forked(void)
{
    keeper.pid = 0;
    keeper.compiler_started = false;
    keeper.starts = bars = 0;
    if (state != KEEPER_LOST)
        state = KEEPER_ABSENT;
    fall_back();
}

void keeper_nudge(void)
{
    uint32_t pid = keeper.pid;
    if (pid)
        SYS(kill, pid, NUDGE_SIGNAL);
}

static void await(_Atomic uint32_t *word, uint32_t goal, uint64_t limit_ns)
{
    uint64_t deadline = monotonic_ns() + limit_ns;
    for (uint32_t seen; (seen = *word) < goal && keeper.pid && monotonic_ns() < deadline;)
        futex_wait(word, seen, WATCH_NS);
}

void keeper_await_ready(uint64_t limit_ns)
{
    await(&keeper.ready, 1, limit_ns);
}

void keeper_raise(bool exiting, uint64_t limit_ns)
{
    while (state == KEEPER_CHANGING)
        nap(TURN_NS);
    if (exiting)
        keeper.exiting = true;
    uint32_t ticket = ++keeper.raised;
    keeper_nudge();
    await(&keeper.resumed, ticket, limit_ns);
}
