/* Keeps the sampler's signal and stack out of the program's way. */
#include "preload/calls/handlers.h"
#include "preload/calls/life.h"
#include "preload/calls/watch.h"
#include "preload/process/process.h"
#include "preload/process/threads.h"

/* A program that goes past the C library can see the sampler's signal, or die of it. */
static void give_up_signal(void)
{
    life_end("the program takes signal 33 for itself");
}

long watch_signal_mask(struct call *call)
{
    uint64_t set = call->arguments[1];
    if ((int)call->arguments[0] != SIG_UNBLOCK && set && process_is_ours() && is_readable(set) &&
        *(const uint64_t *)pointer_to(set) >> (SAMPLE_SIGNAL - 1) & 1)
        give_up_signal();
    return call_make(call);
}

long watch_sigaction(struct call *call)
{
    union action {
        void *handler; /* the first member of both */
        struct sigaction library;
        struct kernel_action kernel;
    } copy, *wanted = pointer_to(call->arguments[1]), *old = pointer_to(call->arguments[2]);
    if (wanted && call->by_number && (int)call->arguments[0] == SAMPLE_SIGNAL)
        give_up_signal();
    /* The C library would fault on a bad pointer as well. */
    if (wanted && (!call->by_number || process.silent || is_readable((uint64_t)wanted)) &&
        (call->by_number ? wanted->kernel.flags : (unsigned)wanted->library.sa_flags) & SA_ONSTACK) {
        copy_bytes(&copy, wanted, call->by_number ? sizeof copy.kernel : sizeof copy.library);
        copy.handler = handlers_relay(copy.handler);
        call->arguments[1] = (long)&copy;
    }
    long result = call_make(call);
    if ((int)result == 0 && old)
        old->handler = handlers_behind(old->handler);
    return result;
}

long watch_signal(struct call *call)
{
    return (long)handlers_behind(pointer_to(call_make(call)));
}

long watch_sigaltstack(struct call *call)
{
    const stack_t *wanted = pointer_to(call->arguments[0]);
    if (wanted && !process.silent && !is_readable((uint64_t)wanted))
        return call_make(call);
    long result = thread_sigaltstack(wanted, pointer_to(call->arguments[1]));
    if (result == 0)
        return 0;
    errno = (int)-result;
    return -1;
}
