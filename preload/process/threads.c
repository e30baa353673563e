#include "preload/process/threads.h"

#include "preload/process/process.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <time.h>

/* A handler of the program's may run on the signal stack after all (see handlers.h), so it is ample. */
enum { MAX_THREADS = 4096, SIGNAL_STACK_SIZE = 256 << 10, MAX_MAIN_STACK = 1 << 30 };

extern void *__libc_stack_end;

_Thread_local struct thread *this_thread;

static struct thread pool[MAX_THREADS];
static _Atomic unsigned pool_used;
static pthread_key_t exit_key;
static bool have_exit_key;

void thread_abandon(struct thread *thread)
{
    /* To a leak checker, these would keep the program's blocks alive. */
    thread->argument = NULL;
    thread->stack = (struct range){0};
    thread->tid = 0;
    thread->taken = false;
}

static bool map_signal_stack(struct thread *thread)
{
    uint64_t start = (uint64_t)map_zeros(SIGNAL_STACK_SIZE);
    if (!start)
        return false;
    SYS(mprotect, start, PAGE, PROT_NONE);
    thread->signal_stack = (struct range){start + PAGE, start + SIGNAL_STACK_SIZE};
    return true;
}

static struct thread *take_record(void)
{
    for (unsigned i = 0; i < MAX_THREADS; i++) {
        struct thread *thread = &pool[i];
        if (thread->taken || atomic_exchange(&thread->taken, true))
            continue;
        for (unsigned used = pool_used; used <= i && !atomic_compare_exchange_weak(&pool_used, &used, i + 1);)
            continue;
        if (thread->signal_stack.end || map_signal_stack(thread))
            return thread;
        thread_abandon(thread);
        break;
    }
    return NULL;
}

static void arm(struct thread *thread, uint64_t first_ns, uint64_t period_ns)
{
    struct itimerspec times = {{(time_t)(period_ns / SECOND), (long)(period_ns % SECOND)},
                               {(time_t)(first_ns / SECOND), (long)(first_ns % SECOND)}};
    int timer = thread->timer;
    thread->period_ns = period_ns;
    if (timer)
        SYS(timer_settime, timer - 1, 0, &times);
}

void thread_set_period(struct thread *thread, uint64_t period_ns)
{
    if (thread->period_ns != period_ns)
        arm(thread, period_ns, period_ns);
}

static void delete_timer(struct thread *thread)
{
    int timer = atomic_exchange(&thread->timer, 0);
    if (timer)
        SYS(timer_delete, timer - 1);
}

static void start_timer(struct thread *thread)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SAMPLE_SIGNAL};
    event._sigev_un._tid = thread->tid;
    int timer = 0;
    if (SYS(timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer) < 0)
        return;
    thread->timer = timer + 1;
    thread->lean_samples = 0;
    /* After the grace the first tick samples, or threads shorter than a period would never be seen. */
    uint64_t age_ns = monotonic_ns() - process.facts.start_ns;
    arm(thread, age_ns < GRACE_NS ? GRACE_NS - age_ns : 1, DEFAULT_PERIOD_NS);
    if (process.silent) /* threads_stop() may have passed this record already */
        delete_timer(thread);
}

static stack_t signal_stack_of(const struct thread *thread)
{
    struct range range = thread->signal_stack;
    return (stack_t){.ss_sp = pointer_to(range.start), .ss_size = range.end - range.start};
}

/* A sample may interrupt the program's handler, so the stack needs room for two signal frames. */
static bool has_room(const stack_t *stack)
{
    return stack->ss_size >= MAX(2 * PAGE, getauxval(AT_MINSIGSTKSZ) + PAGE / 4);
}

long thread_sigaltstack(const stack_t *wanted, stack_t *old)
{
    struct thread *thread = this_thread;
    if (!thread)
        return SYS(sigaltstack, wanted, old);
    stack_t ours = signal_stack_of(thread);
    if (wanted && wanted->ss_flags == SS_DISABLE)
        wanted = &ours;
    bool retime = wanted && process_is_ours(), fits = wanted && has_room(wanted);
    if (retime && !fits)
        delete_timer(thread);
    long result = SYS(sigaltstack, wanted, old);
    if (retime && fits && result == 0 && !thread->timer)
        start_timer(thread);
    if (result == 0 && old && old->ss_sp == ours.ss_sp)
        *old = (stack_t){.ss_flags = SS_DISABLE};
    return result;
}

struct clone_words clone_words;

static _Thread_local struct stack_window window;

static void open_window(struct range stack)
{
    window.span = (stack.end - stack.start) / 4;
    window.floor = stack.end - window.span;
    clone_words.window_offset = (char *)&window - (char *)__builtin_thread_pointer();
    clone_words.errno_offset = (char *)&errno - (char *)__builtin_thread_pointer();
}

/* Large arrays in main() can put all of a program's work below the first quarter. A recursion does not stay
   at one depth, and cannot draw the window down a second time. */
void thread_note_depth(struct thread *thread, uint64_t top)
{
    enum { STAYING_SAMPLES = 6, BAND_PARTS = 32 };
    struct range stack = thread->stack;
    uint64_t size = stack.end - stack.start, band = size / BAND_PARTS;
    bool stays = MAX(top, thread->staying_at) - MIN(top, thread->staying_at) < band / 2;
    thread->staying_at = stays ? thread->staying_at : top;
    thread->staying_samples = stays && top - window.floor >= window.span ? thread->staying_samples + 1 : 0;
    if (thread->staying_samples < STAYING_SAMPLES || top < stack.start + size / 8 || top >= stack.end)
        return;
    if (top >= stack.end - size / 4)
        open_window(stack);
    else if (top > window.floor || window.floor + window.span == stack.end)
        window = (struct stack_window){top - band, 2 * band};
}

static void begin(struct thread *thread)
{
    stack_t stack = {0};
    open_window(thread->stack);
    thread->tid = (pid_t)SYS(gettid);
    this_thread = thread;
    SYS(sigaltstack, NULL, &stack);
    if (stack.ss_flags & SS_DISABLE) {
        stack = signal_stack_of(thread);
        SYS(sigaltstack, &stack);
    }
    if (has_room(&stack))
        start_timer(thread);
}

static void end(void *record)
{
    struct thread *thread = record;
    if (process.silent)
        return;
    delete_timer(thread);
    stack_t current = {0}, none = {.ss_flags = SS_DISABLE};
    SYS(sigaltstack, NULL, &current);
    this_thread = NULL;
    if ((uint64_t)current.ss_sp != thread->signal_stack.start || SYS(sigaltstack, &none) == 0)
        thread_abandon(thread);
}

static void make_exit_key(void)
{
    have_exit_key = pthread_key_create(&exit_key, end) == 0;
}

struct thread *thread_prepare(const pthread_attr_t *attributes, void *(*routine)(void *), void *argument)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (process.silent || pthread_once(&once, make_exit_key) || !have_exit_key)
        return NULL;
    struct thread *thread = take_record();
    if (!thread)
        return NULL;
    pthread_attr_t defaults;
    size_t size = 0;
    pthread_attr_init(&defaults);
    pthread_attr_getstacksize(attributes ? attributes : &defaults, &size);
    thread->stack = (struct range){0, size}; /* thread_run() moves it into place */
    thread->routine = routine;
    thread->argument = argument;
    return thread;
}

void *thread_run(void *record)
{
    struct thread *thread = record;
    /* glibc keeps the thread's descriptor within the last page of its stack. */
    thread->stack = (struct range){(uint64_t)pthread_self() + PAGE - thread->stack.end,
                                   (uint64_t)__builtin_frame_address(0)};
    if (!process.silent && pthread_setspecific(exit_key, thread) == 0)
        begin(thread);
    void *argument = thread->argument;
    thread->argument = NULL;
    /* A tail call leaves no frame of ours in the thread's backtraces. */
    __attribute__((musttail)) return thread->routine(argument);
}

void threads_init(void)
{
    struct thread *thread = take_record();
    if (!thread)
        return;
    struct rlimit limit = {0};
    SYS(getrlimit, RLIMIT_STACK, &limit);
    /* The limit also counts the environment above this address, which may take a quarter of it. */
    uint64_t top = (uint64_t)__libc_stack_end;
    thread->stack = (struct range){top - MIN(limit.rlim_cur, MAX_MAIN_STACK) / 4 * 3, top};
    begin(thread);
}

void threads_forked(void)
{
    bool timed = this_thread && this_thread->timer;
    for (unsigned i = 0; i < pool_used; i++) {
        pool[i].timer = 0;
        if (&pool[i] != this_thread)
            thread_abandon(&pool[i]);
    }
    if (this_thread)
        this_thread->tid = process.facts.pid;
    if (timed)
        start_timer(this_thread);
}

void threads_stop(void)
{
    for (unsigned i = 0; i < pool_used; i++)
        delete_timer(&pool[i]);
}

/* UINT64_MAX once it has ended. */
static uint64_t cpu_ns_of(pid_t tid)
{
    enum { PER_THREAD_SCHEDULER_CLOCK = 6 };
    struct timespec time = {0};
    long result = SYS(clock_gettime, ~(long)tid * 8 + PER_THREAD_SCHEDULER_CLOCK, &time);
    return result < 0 ? UINT64_MAX : (uint64_t)time.tv_sec * SECOND + time.tv_nsec;
}

static bool sleeps_in_system_call(pid_t tid)
{
    struct text path = TEXT(48), status = TEXT(64);
    text_add(&path, "/proc/self/task/");
    text_add_number(&path, tid);
    text_add(&path, "/stat");
    read_text(path.bytes, &status);
    while (status.length && status.bytes[status.length] != ')')
        status.length--;
    return after_prefix(status.bytes + status.length, ") S") ||
           after_prefix(status.bytes + status.length, ") Z");
}

bool threads_await_progress(pid_t caller)
{
    enum { PROGRESS_NS = 200 * US, PATIENCE_NS = SECOND };
    uint64_t deadline = monotonic_ns() + PATIENCE_NS;
    static uint64_t before[MAX_THREADS];
    unsigned count = pool_used;
    for (unsigned i = 0; i < count; i++)
        before[i] = pool[i].tid ? cpu_ns_of(pool[i].tid) : UINT64_MAX;
    for (unsigned i = 0; i < count; i++)
        for (pid_t tid; before[i] != UINT64_MAX && (tid = pool[i].tid) && tid != caller &&
                        cpu_ns_of(tid) - before[i] < PROGRESS_NS && !sleeps_in_system_call(tid);
             nap(PROGRESS_NS))
            if (monotonic_ns() > deadline)
                return false;
    return true;
}
