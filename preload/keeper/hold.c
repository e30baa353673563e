#include "preload/keeper/hold.h"

#include "preload/keeper/code.h"
#include "preload/keeper/keeper.h"
#include "preload/process/process.h"

#include <sys/param.h>

/* The holds that have been armed and not released. */
static struct hold *_Atomic in_use[LANES];

static _Atomic uint32_t *state_of(struct hold *hold)
{
    return (_Atomic uint32_t *)&hold->state;
}

static bool advance(struct hold *hold, uint32_t from, uint32_t to)
{
    return atomic_compare_exchange_strong(state_of(hold), &from, to);
}

struct hold hold_waiter;

static void describe_thread(struct hold *hold, void *frame)
{
    __asm__ volatile("mov %%fs:0, %0; stmxcsr %1; fnstcw %2"
                     : "=r"(hold->thread_pointer), "=m"(hold->mxcsr), "=m"(hold->x87_control));
    hold->stack_pointer = (uint64_t)frame + 2 * sizeof(void *);
}

void hold_until_resumed(uint64_t limit_ns)
{
    describe_thread(&hold_waiter, __builtin_frame_address(0));
    *state_of(&hold_waiter) = HOLD_HELD;
    keeper_raise(false, limit_ns);
    *state_of(&hold_waiter) = HOLD_IDLE;
    hold_waiter.stack_pointer = 0; /* a fiber's stack is a block that the program may yet lose */
}

void hold_thread(struct hold *hold)
{
    describe_thread(hold, __builtin_frame_address(0));
    /* Pairs with hold_look(), which then sees the fields above and the recorded arguments. */
    if (!process_is_ours() || !advance(hold, HOLD_CLAIMED, HOLD_HELD))
        return;
    uint64_t deadline = monotonic_ns() + hold->limit_ns;
    keeper_nudge();
    for (uint64_t now; *state_of(hold) == HOLD_HELD && (now = monotonic_ns()) < deadline;)
        futex_wait(state_of(hold), HOLD_HELD, deadline - now);
    advance(hold, HOLD_HELD, HOLD_IDLE);
}

static bool is_hold(uint64_t address)
{
    return address % _Alignof(struct hold) == 0 && code_data_holds(address, sizeof(struct hold));
}

static struct hold *_Atomic *find(const struct hold *hold)
{
    for (size_t i = 0; i < COUNT_OF(in_use); i++)
        if (in_use[i] == hold)
            return &in_use[i];
    return NULL;
}

long hold_arm(uint64_t address, uint64_t limit_ns)
{
    if (hold_release(address) < 0)
        return -EINVAL;
    struct hold *hold = pointer_to(address), *_Atomic *entry = find(NULL);
    if (!entry)
        return -ENOSPC;
    hold->limit_ns = MIN(limit_ns, UINT32_MAX);
    *entry = hold;
    *state_of(hold) = HOLD_ARMED;
    return 0;
}

long hold_release(uint64_t address)
{
    if (!is_hold(address))
        return -EINVAL;
    struct hold *_Atomic *entry = find(pointer_to(address));
    if (entry)
        *entry = NULL;
    if (atomic_exchange(state_of(pointer_to(address)), HOLD_IDLE) == HOLD_HELD)
        futex_wake(state_of(pointer_to(address)));
    return 0;
}

enum hold_state hold_look(uint64_t address, struct hold *copy)
{
    struct hold *hold = pointer_to(address);
    /* The thread's limit ran out before the keeper had a turn; another call will do. */
    if (find(hold))
        advance(hold, HOLD_IDLE, HOLD_ARMED);
    enum hold_state state = *state_of(hold);
    *copy = *hold;
    return state;
}

void hold_release_all(void)
{
    for (size_t i = 0; i < COUNT_OF(in_use); i++)
        hold_release((uint64_t)in_use[i]);
}
