/* Splits the bitcode modules that a linker has concatenated in `.llvmbc`. Pure; reads only block headers. */
#pragma once
#include "common/base/base.h"

struct piece {
    struct bytes bitcode;
    struct bytes strings; /* within it: the block that holds the names of its symbols */
};

enum split { SPLIT_PIECE, SPLIT_END, SPLIT_CORRUPT };

/* Takes the next module, and the padding before it, off the front of `rest`. */
enum split split_next(struct bytes *rest, struct piece *piece);
