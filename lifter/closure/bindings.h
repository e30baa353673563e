/* The lifter's own view of struct bindings. */
#pragma once
#include "lifter/binary/place.h"
#include "lifter/closure/closure.h"

struct binding {
    char *name; /* in the closure's module */
    struct place place;
};

/* What a closure has relied on: `symbol` stands for the same thing in both places. */
struct assumption {
    char *symbol;
    struct place place, same;
};

struct bindings {
    LIST(struct image *) images; /* the root's first */
    LIST(struct binding) list;
    struct names names;
    LIST(struct assumption) assumptions;
    bool needs_uncontested; /* no image in the plugin's format may have a place_contested_function() */
};

void bindings_use(struct bindings *bindings, struct image *image);
void bindings_add(struct bindings *bindings, const char *name, struct place place);
void bindings_assume(struct bindings *bindings, const char *symbol, struct place place, struct place same);
const struct binding *bindings_find(const struct bindings *bindings, const char *name);
