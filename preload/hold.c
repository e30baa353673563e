#include "preload/hold.h"

#include "preload/code.h"
#include "preload/keeper.h"
#include "preload/process.h"

#include <sys/param.h>

static struct hold *_Atomic last;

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

long hold_arm(uint64_t address, uint64_t limit_ns)
{
    if (!is_hold(address))
        return -EINVAL;
    hold_cancel();
    struct hold *hold = pointer_to(address);
    hold->limit_ns = MIN(limit_ns, UINT32_MAX);
    last = hold;
    *state_of(hold) = HOLD_ARMED;
    return 0;
}

long hold_release(uint64_t address)
{
    if (!is_hold(address))
        return -EINVAL;
    if (atomic_exchange(state_of(pointer_to(address)), HOLD_IDLE) == HOLD_HELD)
        futex_wake(state_of(pointer_to(address)));
    return 0;
}

enum hold_state hold_look(struct hold *copy)
{
    struct hold *hold = last;
    if (!hold)
        return HOLD_IDLE;
    enum hold_state state = *state_of(hold);
    *copy = *hold;
    return state;
}

bool hold_rearm(void)
{
    return last && advance(last, HOLD_IDLE, HOLD_ARMED);
}

void hold_cancel(void)
{
    hold_release((uint64_t)last);
    last = NULL;
}
