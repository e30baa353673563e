/* The addresses that a function's machine code mentions. The list misses no direct reference, but holds
   some false ones. */
#pragma once
#include "lifter/binary/binary.h"

struct reference {
    uint64_t address; /* link-time */
    bool is_taken;    /* the code computes the address, rather than only reading from it */
};

struct references {
    LIST(struct reference) list; /* by address; a PLT entry brings its slot along */
};

void references_scan(struct references *references, const struct binary *binary, struct range code);
bool references_touch(const struct references *references, struct range range);
