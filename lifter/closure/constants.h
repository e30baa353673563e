/* Finds constants that have no symbol, such as strings and switch tables, by their contents. */
#pragma once
#include "lifter/closure/bind.h"

struct sighting {
    LLVMValueRef constant;
    uint64_t address; /* link-time */
};

struct sightings {
    LIST(struct sighting) list;
};

/* A private constant, of a stock module. */
bool constant_is_nameless(const struct scope *scope, LLVMValueRef global);

/* Whether the file holds the constant's initializer at `address`. If so, this adds the nameless constants
   that the initializer points to. */
bool constant_is_at(const struct scope *scope, LLVMValueRef constant, uint64_t address,
                    struct sightings *inner);

/* The one match among the addresses that the function's code mentions, or in the whole file; else 0. */
uint64_t constant_in_code(const struct scope *scope, LLVMValueRef constant);
uint64_t constant_in_file(const struct scope *scope, LLVMValueRef constant);

/* Whether the global is one of its module's own constants, and a copy would serve the function as well. */
bool constant_can_be_copied(const struct scope *scope, LLVMValueRef constant);
