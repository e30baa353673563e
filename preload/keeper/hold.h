/* The two ends of a hold (see struct hold).  */
#pragma once
#include "common/protocol/channel.h"
#include "targets/freestanding/sys.h"

/* The facts' hold_function. It runs on the program's stack, and keeps errno. */
void hold_thread(struct hold *hold);

/* For the keeper. Both refuse an address outside the arena's data. */
long hold_arm(uint64_t address, uint64_t limit_ns);
long hold_release(uint64_t address);

void hold_release_all(void);

/* The state of a hold that has been armed, and a copy of it. It is HOLD_IDLE only once it is released. */
enum hold_state hold_look(uint64_t address, struct hold *copy);

/* For autojit_wait(): the thread's memory can be copied meanwhile, as a held call's can. */
extern struct hold hold_waiter;
void hold_until_resumed(uint64_t limit_ns);
