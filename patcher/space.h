/* Chooses where in the application's address space a stub goes. It touches no process. */
#pragma once
#include "patcher/app.h"

struct stub_page {
    uint64_t address;
    uint8_t bytes[PAGE]; /* STUB_FILLER where it is unused */
};

struct space {
    struct maps maps;
    LIST(struct stub_page) stub_pages;
    uint64_t heap_end, stack_limit;
};

struct spot {
    uint64_t address; /* 0 if there is none */
    unsigned cost;    /* on the scale of a candidate's */
};

/* A stub in the heap's way is taken away when the program's sbrk reaches it. That is safe for the stub of a
   site, but a clone that is running may still call a thunk. */
enum tenure { STUB_YIELDS, STUB_STAYS };

/* The best start within `window` for `size` bytes; among equals, the closest to `near`. */
struct spot space_find(const struct space *space, struct range window, size_t size, uint64_t near,
                       enum tenure tenure);
