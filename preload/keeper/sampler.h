/* The timers' signal handler: it fills the ring of samples, and starts the keeper once fat code is hot. */
#pragma once
#include "common/protocol/channel.h"
#include "targets/freestanding/sys.h"

/* Again after every new thread, since glibc takes the signal at the first. */
void sampler_install(void);

/* Forgets all samples, so that code has to prove hot anew. No keeper may be running. */
void sampler_reset(void);

/* For the keeper. */
size_t sampler_take(struct sample *samples, size_t capacity);
void sampler_set_period(uint64_t period_ns);
