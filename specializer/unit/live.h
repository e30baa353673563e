/* A unit in the application, whether it is fresh or from the cache. No IR is parsed here, so the supervisor
   may call it. */
#pragma once
#include "lifter/closure/resolve.h"
#include "specializer/model/root.h"
#include "specializer/model/unit.h"

/* Given that it has IR: false for a function that the user has a say about, that is in an attempt, or whose
 * own clone is better. */
bool unit_may_hold(const struct roots *roots, const struct function *function);

/* An interpreter's dispatch loop, or NULL if the function has no site in one. */
const struct function *function_dispatch(const struct function *function);

void unit_log(const char *pattern, ...) PRINTF_LIKE(1);

bool unit_open_site(const struct function *function, struct site *site);

/* Of a part's symbols. The caller frees it. */
#define ENTRY_SUFFIX ".entry"
#define FORK_SUFFIX ".fork"
#define SLOT_SUFFIX ".slot"
char *unit_symbol(const struct function *function, size_t index, const char *suffix);

/* Loads the object, fills in where the parts are, and tells them their originals. */
bool unit_link(struct unit *unit, struct bytes object, const struct bindings *bindings, struct refusal *why);

#define UNIT_WORD(unit, field) ((unit)->data + offsetof(struct unit_data, field))
#define PART_WORD(index, field)                                                \
    (offsetof(struct unit_data, words) + (index) * sizeof(struct part_words) + \
     offsetof(struct part_words, field))

/* A loop returns after about this long. An interpreter stays until it is driven out. */
void unit_let_stay(const struct unit *unit, size_t index, double stay_ns);
void unit_drive_out(const struct unit *unit, size_t index);

struct unit_shard unit_read_counts(const struct unit *unit);

/* Allows the detours that so much time can afford. False if the earlier ones had been used up. */
bool unit_grant_detours(const struct unit *unit, uint64_t elapsed_ns);
