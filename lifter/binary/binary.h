/* One linked ELF file: its contents, symbols and dynamic relocations, at link-time addresses.
   Each table is built when it is first needed. */
#pragma once
#include "lifter/binary/names.h"
#include "lifter/binary/packed.h"
#include "lifter/binary/split.h"
#include "targets/target.h"

#include <sys/stat.h>

/* A definition, from a symbol table or from the plugin's tables. */
struct definition {
    const char *name;
    uint64_t address, size;
    const char *file; /* of a local symbol: the name of its STT_FILE symbol, which may be empty */
    uint32_t group;   /* tells files of the same name apart; 0 if there is no file */
    uint32_t section;
    uint8_t type, binding;
    bool is_hidden;      /* it was global in its object, and the linker has made it local */
    bool is_old_version; /* a plain name does not reach it */
    bool is_exported;
    const struct packed_symbol *packed;
    void *function; /* left to lifter.c */
};

struct relocation {
    uint64_t slot, addend;
    const char *name;   /* NULL if it has no symbol */
    uint64_t canonical; /* the PLT entry that stands for an imported function's address, or 0 */
    enum slot_kind kind;
    uint32_t symbol;
};

struct section {
    struct range range;
    const uint8_t *data;
};

/* Blocks that the compiler has moved out of a function, into a section of their own. */
struct part {
    struct range code;
    uint64_t function;
};

struct binary {
    struct bytes file; /* mapped */
    Elf *elf;
    struct stat status;
    const Elf64_Phdr *segments;
    size_t segment_count;
    bool is_program, is_movable, has_symbol_table;
    LIST(struct section) constant_sections; /* what the program cannot change, code apart */

    struct packed packed;
    struct refusal not_packed;

    LIST(struct definition) definitions;
    LIST(struct definition *) functions; /* by address; the best name of each address first */
    LIST(struct part) parts;             /* by address */
    struct names definition_names;
    bool has_relocations;
    LIST(struct relocation) relocations; /* all but the relative ones */
    struct names relocation_names;
    LIST(Elf64_Rela) pointers; /* all, by address */
};

/* NULL, or what is wrong with the file. */
const char *binary_open(struct binary *binary, int fd);

/* Unmaps the pages that have been read; they come back when they are read again. */
void binary_drop_pages(const struct binary *binary);

/* The data is NULL if there is no such section. */
struct bytes binary_section(const struct binary *binary, const char *name);
const Elf64_Phdr *binary_segment(const struct binary *binary, uint32_t type);
uint64_t binary_dynamic(const struct binary *binary, int64_t tag); /* 0 if it is absent */

/* What the file loads at `address`, or NULL. */
const uint8_t *binary_bytes(const struct binary *binary, uint64_t address, uint64_t size);
const uint8_t *binary_constant_bytes(const struct binary *binary, uint64_t address, uint64_t size);

/* The link-time value of the pointer at `address`; false if the loader takes it from a symbol. */
bool binary_pointer(struct binary *binary, uint64_t address, uint64_t *value);

/* The slot through which the PLT entry at `address` jumps; 0 if this is no such jump. */
uint64_t binary_jump_slot(const struct binary *binary, uint64_t address);

/* The index in `functions` of the first name of the last function that starts at or before `address`;
   SIZE_MAX if there is none. */
size_t binary_function_before(const struct binary *binary, uint64_t address);

/* The start of the function that has a part at `address`; else `address`. */
uint64_t binary_gather(const struct binary *binary, uint64_t address);

/* Indexes of `definitions` and of `relocations`, for FOR_NAMED. */
const struct names *binary_definitions(struct binary *binary);
const struct names *binary_relocations(struct binary *binary);
