/* Every byte is tried as an operand, so that no instruction set is too new to read. */
#include "targets/target.h"

#include <string.h>

enum { MODRM_MASK = 0xc7, MODRM_RIP = 0x05, LEA = 0x8d, LOAD = 0x8b, CALL = 0xe8, JUMP = 0xe9 };
enum { SHORT_JUMP = 0xeb, SHORT_BRANCH = 0x70, ESCAPE = 0x0f, BRANCH = 0x80, CONDITION_MASK = 0xf0 };

static void scan_operand(const uint8_t *operand, uint64_t end, uint8_t opcode, operand_visitor visit,
                         void *context)
{
    int32_t value;
    memcpy(&value, operand, sizeof value);
    uint8_t before = operand[-1];
    if ((before & MODRM_MASK) == MODRM_RIP) {
        visit(end + value, opcode == LEA ? OPERAND_ADDRESS : OPERAND_ACCESS, context);
        /* The displacement counts from the instruction's end, and an immediate may come first. */
        for (int immediate = 1; immediate <= 4 && opcode != LEA && opcode != LOAD; immediate *= 2)
            visit(end + value + immediate, OPERAND_ACCESS, context);
    }
    if (before == CALL || before == JUMP || (opcode == ESCAPE && (before & CONDITION_MASK) == BRANCH))
        visit(end + value, OPERAND_BRANCH, context);
    if (value > PAGE)
        visit(value, OPERAND_ABSOLUTE, context);
}

void target_scan_operands(struct bytes code, uint64_t address, operand_visitor visit, void *context)
{
    const uint8_t *bytes = code.data;
    for (size_t at = 1; at < code.size; at++) {
        if (bytes[at - 1] == SHORT_JUMP || (bytes[at - 1] & CONDITION_MASK) == SHORT_BRANCH)
            visit(address + at + 1 + (int8_t)bytes[at], OPERAND_ACCESS, context);
        if (code.size - at >= sizeof(int32_t))
            scan_operand(bytes + at, address + at + sizeof(int32_t), at > 1 ? bytes[at - 2] : 0, visit,
                         context);
    }
}
