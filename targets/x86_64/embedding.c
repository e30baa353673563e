/* The instructions and relocations in the plugin's format. The plugin links this file too. */
#include "targets/target.h"

#include <string.h>

/* The first three bytes of `mov symbol@GOTPCREL(%rip), %rax`, and of what a linker may turn it into. */
enum { MOV_MEMORY = 0x058b48, LEA = 0x058d48, MOV_CONSTANT = 0xc0c748, OPCODE_SIZE = 3, OPERAND_SIZE = 4 };

bool target_accepts_triple(const char *triple)
{
    return strncmp(triple, "x86_64-", strlen("x86_64-")) == 0 && strstr(triple, "-linux") &&
           !strstr(triple, "x32");
}

struct bytes target_entry_site(bool needs_landing)
{
    static const uint8_t site[] = {0xf3, 0x0f, 0x1e, 0xfa, /* endbr64 */
                                   0x0f, 0x1f, 0x44, 0,    0 /* nop */};
    size_t skipped = needs_landing ? 0 : 4;
    return (struct bytes){site + skipped, sizeof site - skipped};
}

struct entry_recipe target_entry_recipe(enum format_form form)
{
    static const struct entry_recipe recipes[] = {
        [FORMAT_DEFINED_TLS] = {"R_X86_64_DTPOFF64", 0, 0, 0},
        [FORMAT_CALLED] = {"R_X86_64_PLT32", 0, -OPERAND_SIZE, 0},
        [FORMAT_LOADED] = {"R_X86_64_REX_GOTPCRELX", OPCODE_SIZE, -OPERAND_SIZE, MOV_MEMORY},
        [FORMAT_LOADED_TLS] = {"R_X86_64_GOTTPOFF", OPCODE_SIZE, -OPERAND_SIZE, MOV_MEMORY},
    };
    return recipes[form];
}

bool target_read_entry(struct format_entry entry, uint64_t field, uint64_t tls_size, uint64_t *address)
{
    uint64_t opcode = entry.value & 0xffffff, operand = (int32_t)(entry.value >> 8 * OPCODE_SIZE);
    switch (entry.form) {
    case FORMAT_DEFINED_TLS:
        *address = entry.value + ((int64_t)entry.value < 0 ? tls_size : 0);
        return true;
    case FORMAT_CALLED:
        *address = field + OPERAND_SIZE + (int32_t)entry.value;
        return true;
    case FORMAT_LOADED:
        *address = operand + (opcode == LEA ? field + OPCODE_SIZE + OPERAND_SIZE : 0);
        return opcode == LEA || opcode == MOV_CONSTANT;
    case FORMAT_LOADED_TLS:
        *address = tls_size + operand;
        return opcode == MOV_CONSTANT && *address < tls_size;
    default:
        return false;
    }
}
