/* Pairs a function's machine code with the IR that it was compiled from. */
#pragma once
#include "lifter/binary/image.h"

struct source {
    const struct function *function;
    struct image *image;
    struct module *module;
    LLVMValueRef body;               /* materialized, in the module's IR */
    const struct definition *symbol; /* NULL if the plugin's tables gave the module */
};

bool source_find(const struct function *function, struct source *source, struct refusal *why);

/* Whether a local symbol could have come from this module, by its file's name. */
bool source_may_own(const struct module *module, const struct definition *symbol);

/* Several files of one name may each define a static of one name. If all have IR and share a section, their
   statics lie in link order: this gives the one of `module`. Otherwise NULL. */
const struct definition *source_static_by_rank(struct image *image, const struct module *module,
                                               const char *name);

/* False if no module defines any of its names. It parses no IR. */
bool source_may_exist(const struct function *function);
