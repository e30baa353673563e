/* Tells which loaded objects are fat, by the names of their sections. The program never sees a descriptor. */
#pragma once
#include "common/protocol/units.h"

enum { OBJECT_FAT = 1, OBJECT_MARKED = 2 };

/* These two are safe in a signal handler. */
unsigned object_kind(uint64_t address);
const char *object_name(uint64_t address);

bool executable_is_fat(void);

/* Whether a loaded object calls for the compiler before any code is hot. */
bool objects_want_compiler(void);

/* After an unload, another object may come to the same address. */
void objects_forget(void);
