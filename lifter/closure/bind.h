/* Repeats, for one name, what the linker and the loader did for the original's code. */
#pragma once
#include "lifter/binary/place.h"
#include "lifter/binary/references.h"
#include "lifter/closure/source.h"

/* The function on whose behalf names are bound. */
struct scope {
    struct source source;
    struct references references;
};

/* The name that the linker saw. */
const char *bind_symbol_name(LLVMValueRef global);

/* False if the place is not certain. A stock module's private constants have no name: see constants.h. */
bool bind_global(const struct scope *scope, LLVMValueRef global, struct place *place, struct refusal *why);

/* A function that code generation calls although no IR names it, if the image's own code can reach it. */
bool bind_library_call(struct image *image, const char *name, struct place *place);
