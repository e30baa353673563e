/* The two ends of a hold (see struct hold). One is in use at a time. */
#pragma once
#include "preload/channel.h"
#include "preload/sys.h"

/* The facts' hold_function. It runs on the program's stack, and keeps errno. */
void hold_thread(struct hold *hold);

/* For the keeper. Both refuse an address outside the arena's data. */
long hold_arm(uint64_t address, uint64_t limit_ns);
long hold_release(uint64_t address);

/* The state of the last hold that was armed, and a copy of it. */
enum hold_state hold_look(struct hold *copy);

/* Disarms the last hold, and lets its thread go on. */
bool hold_rearm(void); /* false once it has been cancelled */
void hold_cancel(void);

/* For autojit_wait(): the thread's memory can be copied meanwhile, as a held call's can. */
extern struct hold hold_waiter;
void hold_until_resumed(uint64_t limit_ns);
