/* Tells which loaded objects are fat, by the names of their sections. The program never sees a descriptor. */
#pragma once
#include "common/protocol/units.h"

enum { OBJECT_FAT = 1, OBJECT_MARKED = 2, OBJECT_GO = 4, OBJECT_UNREAD = 8 };

/* These are safe in a signal handler, and before the constructor. Once the library is silent, an object that
 * it has not met is OBJECT_UNREAD. */
unsigned object_kind(uint64_t address);
const char *object_name(uint64_t address);
bool objects_any_fat(void); /* of the executable, and those that object_kind() has met */

/* Whether a loaded object calls for the compiler before any code is hot. */
bool objects_want_compiler(void);

/* After an unload, another object may come to the same address. */
void objects_forget(void);
