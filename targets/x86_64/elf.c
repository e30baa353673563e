/* The x86-64 psABI: relocations, PLT entries and the layout of thread-local storage. */
#include "targets/target.h"

#include <string.h>
#include <sys/param.h>

/* APX's, which <elf.h> lacks before glibc 2.39. */
enum { CODE_4_GOTPCRELX = 43, CODE_4_GOTTPOFF = 44 };

bool target_accepts_elf(const Elf64_Ehdr *header)
{
    return header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_ident[EI_DATA] == ELFDATA2LSB &&
           header->e_machine == EM_X86_64;
}

bool target_is_unwind_section(uint32_t type)
{
    return type == SHT_X86_64_UNWIND;
}

enum slot_kind target_slot_kind(const Elf64_Rela *entry)
{
    static const enum slot_kind kinds[] = {
        [R_X86_64_RELATIVE] = SLOT_RELATIVE,
        [R_X86_64_IRELATIVE] = SLOT_RESOLVED,
        [R_X86_64_COPY] = SLOT_COPY,
        [R_X86_64_GLOB_DAT] = SLOT_GOT,
        [R_X86_64_64] = SLOT_POINTER,
        [R_X86_64_JUMP_SLOT] = SLOT_CALL,
        [R_X86_64_TPOFF64] = SLOT_THREAD_OFFSET,
        [R_X86_64_DTPMOD64] = SLOT_TLS_MODULE,
    };
    size_t type = ELF64_R_TYPE(entry->r_info);
    return type < COUNT_OF(kinds) ? kinds[type] : SLOT_OTHER;
}

struct fixup target_fixup(const Elf64_Rela *entry)
{
    static const struct fixup fixups[] = {
        [R_X86_64_64] = {FIXUP_ABSOLUTE, 8},
        [R_X86_64_PC32] = {FIXUP_RELATIVE, 4},
        [R_X86_64_PC64] = {FIXUP_RELATIVE, 8},
        [R_X86_64_PLT32] = {FIXUP_CALL, 4},
        [R_X86_64_GOTPCREL] = {FIXUP_GOT, 4},
        [R_X86_64_GOTPCRELX] = {FIXUP_GOT, 4},
        [R_X86_64_REX_GOTPCRELX] = {FIXUP_GOT, 4},
        [CODE_4_GOTPCRELX] = {FIXUP_GOT, 4},
        [R_X86_64_GOTTPOFF] = {FIXUP_THREAD_OFFSET, 4},
        [CODE_4_GOTTPOFF] = {FIXUP_THREAD_OFFSET, 4},
        [R_X86_64_TLSGD] = {FIXUP_TLS_PAIR, 4},
    };
    size_t type = ELF64_R_TYPE(entry->r_info);
    return type < COUNT_OF(fixups) ? fixups[type] : (struct fixup){FIXUP_UNKNOWN, 0};
}

bool target_apply_fixup(struct fixup fixup, uint8_t *field, uint64_t value)
{
    memcpy(field, &value, fixup.size);
    return fixup.size == sizeof value || (int64_t)value == (int32_t)value;
}

/* No calling convention passes anything in r11. */
void target_write_call_stub(uint8_t stub[TARGET_CALL_STUB_SIZE], uint64_t address, bool is_slot)
{
    static const uint8_t through_slot[] = {0x49, 0xbb, [10] = 0x41, 0xff,
                                           0x23}; /* movabs $_, %r11; jmp *(%r11) */
    static const uint8_t to_address[] = {
        0xff, 0x25, 2, 0, 0, 0, TARGET_BREAKPOINT, TARGET_BREAKPOINT}; /* jmp *2(%rip) */
    memset(stub, TARGET_BREAKPOINT, TARGET_CALL_STUB_SIZE);
    memcpy(stub, is_slot ? through_slot : to_address, is_slot ? sizeof through_slot : sizeof to_address);
    memcpy(stub + (is_slot ? 2 : sizeof to_address), &address, sizeof address);
}

uint64_t target_plt_slot(struct bytes code, uint64_t address)
{
    enum { ENDBR_SIZE = 4, BND_PREFIX = 0xf2, JUMP_SIZE = 6 };
    size_t at = 0;
    if (code.size > ENDBR_SIZE && memcmp(code.data, "\xf3\x0f\x1e\xfa", ENDBR_SIZE) == 0)
        at = ENDBR_SIZE + (code.data[ENDBR_SIZE] == BND_PREFIX);
    if (code.size < at + JUMP_SIZE || memcmp(code.data + at, "\xff\x25", 2) != 0)
        return 0;
    int32_t displacement;
    memcpy(&displacement, code.data + at + 2, sizeof displacement);
    return address + at + JUMP_SIZE + displacement;
}

/* The program's block ends at the thread pointer, with its start as aligned as it is in the file. */
uint64_t target_program_tls_offset(const Elf64_Phdr *segment)
{
    return -(segment->p_memsz + ((-segment->p_vaddr - segment->p_memsz) & (MAX(segment->p_align, 1) - 1)));
}
