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
    LIST(uint64_t) sections;     /* where each of its ELF sections is, by index; 0 if it is not loaded */
};

/* An undefined symbol comes from `extra`, else from `bindings`, else from the library functions that
   their images use, else from the application's runtime functions, else from its C library.
   `bindings` may be NULL. */
bool link_object(const void *object, size_t size, const struct bindings *bindings, const struct symbol *extra,
                 size_t extra_count, struct linked *linked, struct refusal *why);

/* 0 if there is none. */
uint64_t linked_address(const struct linked *linked, const char *name);

/* Frees the lists; the block stays in the arena. */
void linked_free(struct linked *linked);
