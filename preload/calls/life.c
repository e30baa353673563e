#include "preload/calls/life.h"

#include "preload/calls/interpose.h"
#include "preload/keeper/hold.h"
#include "preload/keeper/keeper.h"
#include "preload/keeper/sampler.h"
#include "preload/keeper/sites.h"
#include "preload/process/aliases.h"
#include "preload/process/objects.h"
#include "preload/process/process.h"
#include "preload/process/report.h"
#include "preload/process/threads.h"

#include <sys/auxv.h>

static const uint64_t ready_limit_ns = 2UL * SECOND, report_limit_ns = 2UL * SECOND,
                      wait_limit_ns = 30UL * SECOND;

/* The C library's pthread_atfork and at_quick_exit are in an archive that may lack the note for CET. */
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *object);
int __cxa_at_quick_exit(void (*function)(void), void *object);

static void in_forked_child(void)
{
    aliases_forked();
    if (process.silent)
        return;
    process_forked();
    hold_waiter.state = HOLD_IDLE;
    sites_forked();
    keeper_forked();
    threads_forked();
}

/* Valgrind knows this sequence, which does nothing on a processor, as a request from its client. */
static bool runs_under_valgrind(void)
{
    enum { RUNNING_ON_VALGRIND = 0x1001 };
    uint64_t request[6] = {RUNNING_ON_VALGRIND}, answer = 0;
    __asm__ volatile("rol $3, %%rdi; rol $13, %%rdi; rol $61, %%rdi; rol $51, %%rdi; xchg %%rbx, %%rbx"
                     : "+d"(answer)
                     : "a"(request)
                     : "cc", "memory");
    return answer;
}

static bool has_shadow_stack(void)
{
    uint64_t pointer = 0;
    __asm__ volatile("rdsspq %0" : "+a"(pointer)); /* a no-op without one */
    return pointer;
}

static void start(void)
{
    process_init();
    if (process.silent || __register_atfork(NULL, NULL, in_forked_child, NULL) ||
        __cxa_at_quick_exit(life_exit, NULL)) {
        process.silent = true;
        return;
    }
    if (process.report)
        report_note_start();
    const char *obstacle = runs_under_valgrind() ? "the program runs under Valgrind"
                           : has_shadow_stack()  ? "the program runs with a shadow stack"
                                                 : NULL;
    if (obstacle) {
        life_end(obstacle);
        return;
    }
    if (objects_want_compiler()) {
        keeper_start();
        keeper_await_ready(ready_limit_ns);
    }
    sampler_install();
    threads_init();
}

__attribute__((constructor)) void life_start(void)
{
    static bool started;
    if (started)
        return;
    started = true;
    int saved_errno = errno;
    interpose_init();
    if (getauxval(AT_SECURE))
        process.silent = true;
    if (!process.silent)
        start();
    errno = saved_errno;
}

static void ask_for_report(void)
{
    if (process.report && keeper_state() != KEEPER_ABSENT)
        keeper_raise(true, report_limit_ns);
}

void life_end(const char *obstacle)
{
    static _Atomic int32_t ended_in;
    if (process_is_ours() && atomic_exchange(&ended_in, process.facts.pid) != process.facts.pid) {
        ask_for_report();
        keeper_stop(obstacle != NULL);
        if (obstacle)
            process_note_obstacle(obstacle);
        if (process.report && !keeper.compiler_started)
            report_write_empty();
        process.silent = true; /* before the timers go: a new thread reads it after making its own */
        threads_stop();
    }
}

/* The keeper must be gone before the parent hears of the exit: it keeps mapped files open, and so their
 * locks. */
__attribute__((destructor)) void life_exit(void)
{
    life_end(NULL);
}

bool life_pause(void)
{
    if (!process_is_ours())
        return false;
    ask_for_report();
    keeper_stop(true);
    return true;
}

void life_resume(void)
{
    keeper_allow();
}

void life_wait(void)
{
    if (!process_is_ours())
        return;
    keeper_start();
    hold_until_resumed(wait_limit_ns);
}
