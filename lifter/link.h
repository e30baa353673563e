/* Loads a compiled object (position-independent, small code model) into the arena. */
#pragma once
#include "lifter/closure.h"
#include "patcher/arena.h"

struct symbol {
    const char *name;
    struct range range;
};

struct linked {
    struct block block;
    LIST(struct symbol) symbols; /* those it defines */
};

/* An undefined symbol comes from `extra`, else from `bindings`, else from the application's runtime functions. */
bool link_object(const void *object, size_t size, const struct bindings *bindings, const struct symbol *extra,
                 size_t extra_count, struct linked *linked, struct refusal *why);

/* 0 if there is none. */
uint64_t linked_address(const struct linked *linked, const char *name);
