/* The keeper's main loop. It runs in a process of its own, in the application's memory, with all signals
   blocked. It has no TLS, so it may call nothing of the C library's. */
#pragma once

int serve(void *unused);
