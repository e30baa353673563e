/* The table of open sites. It is in the application's memory, so it outlives the compiler and passes to a
   child of fork. The keeper may be killed, or the memory forked, between any two stores. */
#pragma once
#include "common/protocol/channel.h"
#include "targets/freestanding/sys.h"

/* For the keeper. While dlclose runs, these give -EAGAIN. */
long sites_find(uint64_t key, struct site_facts *facts);
long sites_open(uint64_t index, uint64_t unload_count, const struct site_plan *plan, long fd);
long sites_aim(uint64_t index, uint64_t target, bool settle);
void sites_end_diversion(uint64_t index);

/* For a keeper that starts: withdraws from all that an earlier one left. */
void sites_inherit(void);

/* For a keeper that ends: each site goes to its settled target, or is unpatched. */
void sites_leave(void);

/* For the application, while there is no keeper: the same by stores to slots alone. */
void sites_fall_back(void);

/* Likewise: all calls go to the originals. Tells whether patches are left for sites_inherit() to undo. */
bool sites_unsettle(void);

/* Likewise: the next compiler plans all sites anew. False, and nothing is done, while one is patched. */
bool sites_forget(void);

bool sites_any_settled(void);
uint64_t sites_unload_count(void);
void sites_forked(void);

/* Around dlclose. The first is false if the keeper is stuck in the middle of a patch. */
bool sites_begin_unload(void);
void sites_end_unload(bool unloaded);
