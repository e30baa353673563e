/* Where a symbol is, in terms that hold in any run of the same binaries, and where that is in this run. */
#pragma once
#include "lifter/binary/image.h"
#include "patcher/link.h"

// clang-format off
#define PLACE_KINDS(X) \
    X(ABSOLUTE, "absolute")     /* at `addend`; an undefined weak symbol is at 0 */ \
    X(DIRECT, "at")             /* at `offset` in the image */ \
    X(SLOT, "slot")             /* the slot at `offset` holds its address, less `addend` */ \
    X(CALL_SLOT, "call-slot")   /* a jump through that slot reaches it; the loader may not have filled it yet */ \
    X(TLS_FIXED, "tls")         /* `addend` bytes from the thread pointer */ \
    X(TLS_SLOT, "tls-slot")     /* the slot holds its distance from the thread pointer, less `addend` */ \
    X(TLS_PAIR, "tls-pair")     /* two slots hold the argument of __tls_get_addr */ \
    X(TLS_MODULE, "tls-module") /* the slot holds its TLS module, in which it is at `addend` */

enum place_kind {
#define X(name, word) PLACE_##name,
    PLACE_KINDS(X)
#undef X
    PLACE_KIND_COUNT
};
// clang-format on

struct place {
    enum place_kind kind;
    struct image *image;
    uint64_t offset, addend;
};

/* These read slots in the application, and fail for an image that is only a file. */
bool place_locate(struct place place, struct location *location);

/* The address that the symbol `name` finally stands for, past any PLT entry; 0 if that is not certain. */
uint64_t place_destination(struct place place, const char *name);

/* Whether `name` stands for the same thing in both places, given that it did in another run. */
bool place_still_reaches(struct place place, struct place same, const char *name);

/* A function that this library defines and calls through a slot, and that another loaded object defines too;
   NULL if there is none. Inline functions do not count, as all their copies are alike. */
const char *place_contested_function(struct image *image);

static inline bool place_equals(struct place a, struct place b)
{
    return a.kind == b.kind && a.image == b.image && a.offset == b.offset && a.addend == b.addend;
}
