#include "specializer/replay/stage/stage.h"

#include <asm/prctl.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

static const struct orders *const orders = &STORE->orders;
static struct replies *const replies = &STORE->replies;

static uint32_t turns, placed;
static uint64_t cpu_at_start_ns;
static volatile bool running;

static uint64_t ticks_now(void)
{
    __asm__ volatile("lfence" ::: "memory");
    uint64_t ticks = __rdtsc();
    __asm__ volatile("lfence" ::: "memory");
    return ticks;
}

static uint64_t cpu_ns(void)
{
    struct timespec time = {0};
    SYS(clock_gettime, CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * SECOND + time.tv_nsec;
}

/* Time without a CPU does not count, or a busy machine would fail good clones. Only the stage itself can read
   its CPU time more exactly than to a tick. */
static bool is_overdue(void)
{
    return running && orders->overdue && cpu_ns() - cpu_at_start_ns >= orders->run.limit_ns;
}

static enum order reply_and_wait(void)
{
    turn_pass(&replies->side, &orders->side, turns + 1);
    while (orders->side.turns == turns)
        turn_wait(&replies->side, &orders->side, turns, NULL);
    turns++;
    for (; placed < orders->placement_count; placed++) {
        const struct placement *next = &orders->placements[placed];
        require(SYS(mmap, next->address, next->size, next->protection, MAP_SHARED | MAP_FIXED | MAP_POPULATE,
                    STORE_FD, next->offset) == (long)next->address);
    }
    return orders->order;
}

static bool fetch_page(uint64_t address, bool for_writing, uint64_t instruction)
{
    uint64_t paused = ticks_now();
    replies->needs_page = true;
    replies->for_writing = for_writing;
    replies->address = address;
    replies->instruction = instruction;
    bool fetched = reply_and_wait() == ORDER_CONTINUE;
    replies->started += ticks_now() - paused;
    return fetched;
}

void run_end(enum run_end end, uint64_t detail)
{
    running = false;
    replies->end = end;
    replies->detail = detail;
    run_leave();
}

static void on_signal(int signal, void *information, void *interrupted)
{
    enum { PAGE_FAULT = 14, FAULT_WAS_WRITE = 2 };
    const siginfo_t *info = information;
    mcontext_t *context = &((ucontext_t *)interrupted)->uc_mcontext;
    greg_t *registers = context->gregs;

    if (signal == SIGALRM && !is_overdue())
        return;
    require(running);
    if (signal == SIGSEGV && registers[REG_TRAPNO] == PAGE_FAULT &&
        fetch_page((uint64_t)info->si_addr, registers[REG_ERR] & FAULT_WAS_WRITE, registers[REG_RIP]))
        return;

    if (signal == SIGSYS) {
        registers[REG_RCX] = registers[REG_RIP];
        registers[REG_RAX] = info->si_syscall;
        registers[REG_RIP] = (greg_t)kernel_enter;
        return;
    }
    /* Leaving through the kernel unblocks the signals, and without saved state it resets the vector unit. */
    running = false;
    replies->end = signal == SIGALRM ? RUN_TIMED_OUT : RUN_FAULTED;
    replies->detail = signal == SIGALRM ? 0 : signal;
    registers[REG_RIP] = (greg_t)run_leave;
    registers[REG_EFL] = 0;
    context->fpregs = NULL;
}

static void reset_memory(void)
{
    for (const struct placement *each = orders->placements; each < orders->placements + placed; each++)
        if (each->restored)
            copy_bytes((void *)each->address,
                       STORE->pristine + (each->offset - offsetof(struct store, copies)), each->size);
    fill_bytes((void *)(STORE_RANGE(stack).end - orders->stack_depth), orders->run.filler,
               orders->stack_depth);
    heap_reset();
    kernel_reset();
}

static void adopt_thread(const struct hold *held)
{
    static uint64_t thread_pointer;
    if (thread_pointer != held->thread_pointer) {
        thread_pointer = held->thread_pointer;
        require(!SYS(arch_prctl, ARCH_SET_FS, thread_pointer));
    }
    __asm__ volatile("fninit; fldcw %0; ldmxcsr %1" : : "m"(held->x87_control), "m"(held->mxcsr));
}

static void run_once(void)
{
    enum { GRAVE_FLAGS = 0x0d }; /* invalid, division by zero and overflow */
    const struct run *run = &orders->run;
    reset_memory();
    cpu_at_start_ns = cpu_ns();
    adopt_thread(&orders->held);
    replies->end = RUN_RETURNED;
    replies->detail = 0;
    replies->started = ticks_now(); /* takes the line, and drains the reset's stores, before the timing */
    running = true;
    atomic_store_explicit(&replies->started, ticks_now(), memory_order_relaxed);
    run_enter(run->entry, run->arguments, STORE_RANGE(stack).end, run->filler * (UINT64_MAX / 0xff));
    uint64_t ended = ticks_now();
    running = false;
    uint32_t status;
    __asm__ volatile("stmxcsr %0" : "=m"(status));
    replies->float_flags = replies->end == RUN_RETURNED ? status & GRAVE_FLAGS : 0;
    replies->ticks = ended - replies->started;
    replies->started = 0;
    replies->needs_page = false;
}

void stage_main(void)
{
    confine(on_signal);
#define X(name) replies->allocator[RUNTIME_##name] = (uint64_t)stage_##name;
    ALLOCATOR_FUNCTIONS(X)
#undef X
    for (;;) {
        require(reply_and_wait() == ORDER_RUN);
        run_once();
    }
}
