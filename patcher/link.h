/* Loads a compiled object (position-independent, small code model) into the arena. */
#pragma once
#include "common/base/reasons.h"
#include "patcher/arena.h"

struct symbol {
    const char *name;
    struct range range;
};

struct linked {
    struct bytes object; /* the caller's */
    struct block block;
    LIST(struct symbol) symbols; /* those it defines */
    LIST(uint64_t) sections;     /* where each of its ELF sections is, by index; 0 if it is not loaded */
};

enum location_kind { LOCATION_ADDRESS, LOCATION_CALL_SLOT, LOCATION_THREAD_OFFSET, LOCATION_TLS_PAIR };

struct location {
    enum location_kind kind;
    uint64_t value;
    uint64_t module; /* of a TLS pair */
};

/* Gives the place of an undefined symbol. */
typedef bool (*symbol_resolver)(const char *name, struct location *location, void *context);

bool link_object(struct bytes object, symbol_resolver resolve, void *context, struct linked *linked,
                 struct refusal *why);

/* 0 if there is none. */
uint64_t linked_address(const struct linked *linked, const char *name);

/* Frees the lists; the block stays in the arena. */
void linked_free(struct linked *linked);
