/* The unit's entries: where the program's hot work comes in, and the calls on which each is rehearsed. */
#pragma once
#include "specializer/unit/yard.h"

/* Chooses, for each sample, the outermost frame whose calls come often enough and can be run again in
   private. That and the frames within it become members. Returns the share of the samples that they have. */
double entries_find(struct yard *yard, const path_list *paths);

/* Captures some calls of a member. NULL if none could be run to its end. */
struct entry *entry_add(struct yard *yard, struct member *member, unsigned moments);

/* Puts a word into the memory of all its captured calls. */
void entry_poke(const struct entry *entry, uint64_t address, uint64_t value);

/* Compares `target` with the original on each of its calls, and tells `visit` of each that matched.
    Returns the matches, or -1 if one
   differed. */
typedef void entry_visitor(const struct call *call, void *state);
int entry_rehearse(struct yard *yard, const struct entry *entry, uint64_t target, entry_visitor *visit,
                   void *state);
