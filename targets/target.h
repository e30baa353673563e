/* What the patcher, the lifter and the plugin need to know of the instruction set and its ELF conventions.
   targets/x86_64 answers. Nothing here touches a process or a file. */
#pragma once
#include "common/base/reasons.h"
#include "common/protocol/packed_format.h"

enum { TARGET_CACHE_LINE = 64 };

/* The plugin's format (embedding.c). */

bool target_accepts_triple(const char *triple);

/* What goes before a function's code so that it can be patched; first a landing pad, if indirect calls need
   one. */
struct bytes target_entry_site(bool needs_landing);

/* How assembly makes an entry's value name a symbol. */
struct entry_recipe {
    const char *relocation;
    unsigned offset; /* of the relocation, within the value */
    int addend;
    uint64_t bytes; /* under it */
};
struct entry_recipe target_entry_recipe(enum format_form form);

/* The address or TLS offset that the linker left in a value at `field`; false if it left it to the loader. */
bool target_read_entry(struct format_entry entry, uint64_t field, uint64_t tls_size, uint64_t *address);
