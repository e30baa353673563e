/* What the patcher, the lifter and the plugin need to know of the instruction set and its ELF conventions;
   entry_patch.h adds the patches themselves. targets/x86_64 answers. Nothing here touches a process or a
   file. */
#pragma once
#include "common/protocol/channel.h"
#include "common/protocol/packed_format.h"
#include "common/protocol/units.h"

#include <elf.h>

#define TARGET_NAME "x86-64"
#define TARGET_LOADER "/lib64/ld-linux-x86-64.so.2"
#define TARGET_ADDRESS_LIMIT (1UL << 47)
enum {
    TARGET_CACHE_LINE = 64,
    TARGET_LONGEST_INSTRUCTION = 15,
    TARGET_FUNCTION_ALIGNMENT = 16,
    TARGET_BREAKPOINT = 0xcc,
    TARGET_STACK_POINTER = DWARF_RSP,
    TARGET_PROGRAM_COUNTER = DWARF_RIP, /* the last of a sample's registers */
    TARGET_RED_ZONE = 128,
    TARGET_CALL_STUB_SIZE = 16,
};

/* glibc's setjmp scrambles the stack pointer with a secret of the thread. These are the offsets of both. */
enum { TARGET_JUMP_BUFFER_STACK = 0x30, TARGET_POINTER_GUARD = 0x30 };
static inline uint64_t target_unscramble(uint64_t word, uint64_t secret)
{
    return __builtin_rotateright64(word, 17) ^ secret;
}

/* Linked files (elf.c). */

bool target_accepts_elf(const Elf64_Ehdr *header);

/* What the loader puts where a dynamic relocation points. */
enum slot_kind {
    SLOT_OTHER,
    SLOT_RELATIVE, /* the file's base plus the addend */
    SLOT_RESOLVED, /* what the IFUNC resolver at the addend returns */
    SLOT_COPY,
    SLOT_GOT,
    SLOT_POINTER,
    SLOT_CALL, /* perhaps only at the first call */
    SLOT_THREAD_OFFSET,
    SLOT_TLS_MODULE,
};
enum slot_kind target_slot_kind(const Elf64_Rela *entry);

/* The slot through which the PLT entry at `address` jumps; 0 if this is no such jump. */
uint64_t target_plt_slot(struct bytes code, uint64_t address);

/* From the thread pointer to the start of a program's own TLS segment. */
uint64_t target_program_tls_offset(const Elf64_Phdr *segment);

/* Objects, position-independent and of the small code model (elf.c). */

bool target_is_unwind_section(uint32_t type);

/* Those from FIXUP_GOT on give the distance to an entry of the GOT. */
enum fixup_kind {
    FIXUP_UNKNOWN,
    FIXUP_ABSOLUTE,
    FIXUP_RELATIVE,
    FIXUP_CALL,
    FIXUP_GOT,
    FIXUP_THREAD_OFFSET,
    FIXUP_TLS_PAIR
};
struct fixup {
    enum fixup_kind kind;
    unsigned size;
};
struct fixup target_fixup(const Elf64_Rela *entry);
bool target_apply_fixup(struct fixup fixup, uint8_t *field, uint64_t value); /* false if it does not fit */

/* A jump of any distance to `address`, or through the slot there. */
void target_write_call_stub(uint8_t stub[TARGET_CALL_STUB_SIZE], uint64_t address, bool is_slot);

/* Machine code (operands.c). */

enum operand_kind {
    OPERAND_ACCESS,   /* read, written or jumped to nearby */
    OPERAND_ADDRESS,  /* computed */
    OPERAND_BRANCH,   /* called or jumped to, perhaps in the PLT */
    OPERAND_ABSOLUTE, /* an address only in a file that cannot move */
};
typedef void (*operand_visitor)(uint64_t address, enum operand_kind kind, void *context);

/* Visits every address that the code mentions, and some that it does not. */
void target_scan_operands(struct bytes code, uint64_t address, operand_visitor visit, void *context);

/* The text of inline assembly (assembly.c). */

/* Whether it means the same in any function, and with any choice of registers. That holds for fences, and
   for one instruction of arithmetic or one atomic operation that names nothing but its operands. Anything
   else could own data, name a symbol that the IR does not show, or work only by the luck of the original. */
bool target_can_copy_assembly(const char *text);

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
