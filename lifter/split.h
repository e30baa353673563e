/* Splits the bitcode modules that a linker has concatenated in `.llvmbc`. Pure; reads only block headers. */
#pragma once
#include "common/base.h"

struct bytes {
    const uint8_t *data;
    size_t size;
};

struct piece {
    struct bytes bitcode;
    struct bytes strings; /* within it: the block that holds the names of its symbols */
};

struct pieces {
    LIST(struct piece) list; /* in link order */
};

/* False unless the section is whole modules and padding. */
bool split_modules(struct bytes section, struct pieces *pieces);
