/* The keeper's life, as the application's threads see it. The keeper shares their memory and nothing else.
   Every wait for it is bounded, and all of this is safe in a signal handler. */
#pragma once
#include "common/protocol/channel.h"
#include "targets/freestanding/sys.h"

enum keeper_state {
    KEEPER_ABSENT,
    KEEPER_CHANGING, /* some thread is starting or stopping it */
    KEEPER_RUNNING,
    KEEPER_LOST, /* it could not start, or ended by itself; there will be no other */
};

struct keeper {
    _Atomic uint32_t pid; /* the kernel clears it when the keeper ends */
    _Atomic uint32_t ready;
    _Atomic uint32_t raised, resumed; /* tickets of events */
    _Atomic uint64_t silent_ns;       /* the keeper clears it on each turn */
    _Atomic bool exiting, compiler_started;
    _Atomic bool leaving; /* asks it to end the compiler's processes, reap them, and exit */
    _Atomic bool was_barred;
    _Atomic unsigned starts;
    _Atomic uint64_t kernel_board; /* see struct reply */
};
extern struct keeper keeper;

/* Also clears up after a keeper that has ended. */
enum keeper_state keeper_state(void);

/* At each sample: ends a keeper that has stood still for long while the program ran. */
void keeper_check(void);

void keeper_start(void);
void keeper_forked(void);

/* Ends the keeper and the compiler, and sends each site to its settled target. No keeper starts until as many
   calls of keeper_allow(). Only if it is `thorough` does it wait for more than the keeper itself, so that no
   process is left to count against a limit. */
void keeper_stop(bool thorough);
void keeper_allow(void);

/* After keeper_stop(): takes all clones and patches back, and the stubs that lie in `claimed`. */
void keeper_withdraw(struct range claimed);

/* Makes the keeper look at the events and the hold. */
enum { NUDGE_SIGNAL = 23 /* SIGURG, which does no harm if it goes astray */ };
void keeper_nudge(void);

void keeper_await_ready(uint64_t limit_ns);

/* Raises an event, and waits for the compiler to resume the application. */
void keeper_raise(bool exiting, uint64_t limit_ns);
