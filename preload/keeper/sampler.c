#include "preload/keeper/sampler.h"

#include "preload/keeper/code.h"
#include "preload/keeper/keeper.h"
#include "preload/keeper/sites.h"
#include "preload/process/debugger.h"
#include "preload/process/objects.h"
#include "preload/process/process.h"
#include "preload/process/threads.h"

#include <sys/param.h>
#include <ucontext.h>

enum { RING_SIZE = 128, SA_RESTORER = 0x4000000, LEAN_PERIOD_NS = 50 * MS, LEAN_RUN = 25 };

/* Fat samples before the keeper starts. On one CPU the compiler takes its time from the program, and clones
   that an earlier keeper left are lost with the start. A program that keeps ending its keeper, as by seteuid,
   waits four times as long for each new one. */
enum { KEPT_SAMPLES = 12, HOT = 1, HOT_BESIDE_CLONES = 12, HOT_ON_ONE_CPU = 20, MOST_DOUBLINGS = 14 };

/* A handler takes a cell from FREE to WRITING to FULL; the keeper frees it. With no free cell, a sample is
 * lost. */
enum cell_state { FREE, WRITING, FULL };
static _Atomic uint8_t cells[RING_SIZE];
static struct sample *_Atomic ring; /* it holds copies of pointers, so map_zeros() gives it */

static _Atomic uint64_t period_ns = DEFAULT_PERIOD_NS;
static _Atomic int heat;
static void (*_Atomic glibc_handler)(int, siginfo_t *, void *);

static bool map_ring(void)
{
    struct sample *none = NULL, *fresh = map_zeros(RING_SIZE * sizeof *fresh);
    if (fresh && !atomic_compare_exchange_strong(&ring, &none, fresh))
        SYS(munmap, fresh, RING_SIZE * sizeof *fresh);
    return fresh;
}

static void record(const greg_t *registers, const struct range *stack)
{
    static const uint8_t dwarf_order[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                          REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                          REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    if (!ring && !map_ring())
        return;
    /* The first free cell, since touching a new page costs more than the sample. */
    unsigned index = 0;
    for (uint8_t expected = FREE; !atomic_compare_exchange_strong(&cells[index], &expected, WRITING);
         expected = FREE)
        if (++index == RING_SIZE)
            return;
    struct sample *sample = &ring[index];
    for (size_t i = 0; i < COUNT_OF(dwarf_order); i++)
        sample->registers[i] = registers[dwarf_order[i]];
    sample->cpu = current_cpu();
    /* A coroutine's stack has unknown bounds, so it is left alone. */
    uint64_t top = registers[REG_RSP];
    sample->stack_size = stack && range_holds(*stack, top) ? MIN(SAMPLE_STACK_SIZE, stack->end - top) : 0;
    copy_bytes(sample->stack, pointer_to(top), sample->stack_size);
    cells[index] = FULL;
}

size_t sampler_take(struct sample *samples, size_t capacity)
{
    size_t count = 0;
    for (unsigned index = 0; index < RING_SIZE && count < capacity; index++) {
        if (cells[index] != FULL)
            continue;
        copy_bytes(&samples[count++], &ring[index], sizeof *ring);
        cells[index] = FREE;
    }
    return count;
}

void sampler_set_period(uint64_t new_period_ns)
{
    period_ns = new_period_ns;
}

void sampler_reset(void)
{
    for (size_t i = 0; i < RING_SIZE; i++)
        cells[i] = FREE;
    period_ns = DEFAULT_PERIOD_NS;
    heat = 0;
    process.facts.early_samples = 0;
}

static void log_lean_code(uint64_t address)
{
    static _Atomic bool said;
    if (!process.logging || code_holds(address) || atomic_exchange(&said, true))
        return;
    struct text reason = TEXT(256);
    process_add_reason(&reason, NULL);
    process_log(object_name(address), reason.bytes);
}

/* Returns the thread's next period. */
static uint64_t watch_for_heat(struct thread *thread, const greg_t *registers)
{
    uint64_t address = registers[REG_RIP];
    if (code_holds(address)) {
        heat = MAX(heat - 1, 0);
    } else if (object_kind(address) & OBJECT_FAT) {
        thread->lean_samples = 0;
        __atomic_fetch_add(&process.facts.early_samples, 1, __ATOMIC_RELAXED);
        int needed = process.one_cpu ? HOT_ON_ONE_CPU : sites_any_settled() ? HOT_BESIDE_CLONES : HOT;
        needed = MAX(needed, 1 << MIN(2 * keeper.starts, MOST_DOUBLINGS));
        if (++heat + KEPT_SAMPLES > needed)
            record(registers, &thread->stack);
        if (heat >= needed)
            keeper_start();
        return DEFAULT_PERIOD_NS;
    }
    thread->lean_samples = MIN(thread->lean_samples + 1, LEAN_RUN);
    if (thread->lean_samples == LEAN_RUN / 4)
        log_lean_code(address);
    return thread->lean_samples < LEAN_RUN ? DEFAULT_PERIOD_NS : LEAN_PERIOD_NS;
}

static void take_sample(const greg_t *registers)
{
    struct thread *thread = this_thread;
    enum keeper_state state = keeper_state();
    debugger_poll();
    thread_note_depth(thread, registers[REG_RSP]);
    if (state == KEEPER_LOST) {
        thread_set_period(thread, 0);
    } else if (state == KEEPER_RUNNING) {
        record(registers, &thread->stack);
        thread_set_period(thread, period_ns);
        keeper_check();
    } else if (state == KEEPER_ABSENT) {
        thread_set_period(thread, watch_for_heat(thread, registers));
    }
}

void call_on_stack(const greg_t *argument, void (*function)(const greg_t *), uint64_t stack_top);
void return_from_signal(void);

/* Unwinders know a signal frame by the exact bytes of the second, and look just before it for an FDE. */
__asm__(".pushsection .text\n"
        "call_on_stack:\n"
        "    push %rbp\n"
        "    mov %rsp, %rbp\n"
        "    mov %rdx, %rsp\n"
        "    call *%rsi\n"
        "    leave\n"
        "    ret\n"
        "return_from_signal:\n"
        "    movq $15, %rax\n"
        "    syscall\n"
        ".popsection");

static void on_signal(int number, siginfo_t *info, void *context)
{
    const struct thread *thread = this_thread;
    const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (info->si_code != SI_TIMER) {
        if (glibc_handler)
            glibc_handler(number, info, context);
    } else if (thread && !process.silent) {
        /* The program's alternate stack may be small. All signals are blocked, so ours is free to borrow. */
        if (range_holds(thread->signal_stack, (uint64_t)context))
            take_sample(registers);
        else
            call_on_stack(registers, take_sample, thread->signal_stack.end);
    }
}

void sampler_install(void)
{
    struct kernel_action action = {0};
    SYS(rt_sigaction, SAMPLE_SIGNAL, NULL, &action, sizeof action.mask);
    if (action.handler == (void *)on_signal)
        return;
    /* Noted first: a lost signal of glibc's would hang the thread that calls setuid. */
    if (action.flags & SA_SIGINFO)
        glibc_handler = action.handler;
    action = (struct kernel_action){(void *)on_signal, SA_ONSTACK | SA_RESTART | SA_SIGINFO | SA_RESTORER,
                                    return_from_signal, UINT64_MAX};
    SYS(rt_sigaction, SAMPLE_SIGNAL, &action, NULL, sizeof action.mask);
}
