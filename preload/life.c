#include "preload/life.h"

#include "preload/hold.h"
#include "preload/interpose.h"
#include "preload/keeper.h"
#include "preload/objects.h"
#include "preload/process.h"
#include "preload/report.h"
#include "preload/sampler.h"
#include "preload/sites.h"
#include "preload/threads.h"

#include <sys/auxv.h>
#include <sys/mman.h>

static const uint64_t ready_limit_ns = 2UL * SECOND, report_limit_ns = 2UL * SECOND,
                      wait_limit_ns = 30UL * SECOND;

static void in_forked_child(void)
{
    if (process.silent)
        return;
    process_forked();
    hold_waiter.state = HOLD_IDLE;
    sites_forked();
    keeper_forked();
    threads_forked();
}

static void start(void)
{
    /* One touched byte of the arena's neighbours must not cost a huge page. */
    extern char _edata[], _end[];
    uint64_t zeroed = align_up((uint64_t)_edata, PAGE);
    SYS(madvise, zeroed, (uint64_t)_end - zeroed, MADV_NOHUGEPAGE);
    process_init();
    if (process.silent || pthread_atfork(NULL, NULL, in_forked_child)) {
        process.silent = true;
        return;
    }
    if (process.report)
        report_note_start();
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

static void end(void (*stop_keeper)(void))
{
    static _Atomic int32_t ended_in;
    if (process_is_ours() && atomic_exchange(&ended_in, process.facts.pid) != process.facts.pid) {
        ask_for_report();
        stop_keeper();
        if (process.report && !keeper.compiler_started)
            report_write_empty();
        process.silent = true; /* before the timers go: a new thread reads it after making its own */
        threads_stop();
    }
}

void life_end(void)
{
    end(keeper_stop);
}

__attribute__((destructor)) static void life_exit(void)
{
    end(keeper_abandon);
}

bool life_pause(void)
{
    if (!process_is_ours())
        return false;
    ask_for_report();
    keeper_stop();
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
