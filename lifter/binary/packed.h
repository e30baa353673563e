/* Reads what the Clang plugin embeds (common/protocol/packed_format.h): compressed modules, and tables that
   stand in for the symbol table. Addresses are link-time ones. Strings and arrays live until packed_close(),
   and need the file's bytes. */
#pragma once
#include "common/base/reasons.h"
#include "common/protocol/packed_format.h"

#include <libelf.h>

struct packed_symbol {
    const char *name; /* as in its module's IR; private constants are listed too */
    uint64_t address; /* for thread-local data, its offset in the TLS segment */
    uint64_t size;    /* of a function's machine code; else 0 */
    size_t module;
    bool is_function, is_local, is_thread_local, is_ifunc;
    bool is_defined; /* by this module, rather than only used by it and defined elsewhere in this file */
};

struct packed_loop {
    uint64_t function, slot;
    const char *name; /* of the outlined function in the module */
    size_t module;
    unsigned depth, line;
    bool is_dispatch;
};

struct packed_unit;
struct packed {
    size_t module_count;
    LIST(struct packed_symbol) symbols; /* only those that the linker kept */
    LIST(struct packed_loop) loops;     /* within a function, outer loops first */
    /* The reader's own fields follow. */
    LIST(struct packed_unit) units;
};

/* REASON_NO_IR if the file was built without the plugin. Decompresses no module. */
bool packed_open(Elf *elf, struct packed *packed, struct refusal *why);
void packed_close(struct packed *packed);

/* The module's bitcode, which the caller frees. */
void *packed_module(const struct packed *packed, size_t module, size_t *size, struct refusal *why);

/* The contents of one zstd frame, which the caller frees; NULL if it is corrupt or too large. */
void *packed_unpack(const void *frame, size_t frame_size, size_t *size);
