/* A handler with SA_ONSTACK runs on the interrupted stack if its thread has no alternate one. The kernel
   would put it on the sampler's, so a relay is installed in its place, which moves the signal's frame back
   first. A relay stands for one handler for good, and may be called like it. Safe in a signal handler. */
#pragma once

void *handlers_relay(void *handler);

/* The handler that a relay stands for; anything else is returned as it is. */
void *handlers_behind(void *relay);
