/* Tells perf and gdb about generated code, where options.perf_map and options.debug ask for it. */
#pragma once
#include "patcher/link.h"

/* For each clone, before it goes live; `object` is what link_object() was given. A failure is only logged. */
void profilers_announce(const struct linked *linked, const void *object, size_t size);
