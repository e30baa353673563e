/* Lays out and relocates an ELF object in memory. Pure: it trusts no byte of the object, and knows
   neither the application nor the arena.

   LLVM's JITLink cannot take its place: it refuses initial-exec thread-local variables, through which a clone
   reaches the program's own, and it takes seven times the instructions for each link. */
#pragma once
#include "patcher/link.h"

struct relocator {
    symbol_resolver resolve;
    /* Gives addresses for so many bytes. */
    bool (*reserve)(size_t code_size, size_t data_size, struct block *block, void *context,
                    struct refusal *why);
    void *context;
};

/* What is to be copied to `linked.block`. The code holds all that stays read-only, the GOT included. */
struct relocated {
    struct linked linked;
    uint8_t *code, *data; /* each as large as its range in the block */
    size_t data_size;
    LIST(struct frame) frames; /* by address */
};

/* Whatever the result, the caller frees `relocated`. */
bool relocate(struct bytes object, const struct relocator *relocator, struct relocated *relocated,
              struct refusal *why);
void relocated_free(struct relocated *relocated);
