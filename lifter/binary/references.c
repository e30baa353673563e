#include "lifter/binary/references.h"

#include <stdlib.h>

enum { MODRM_MASK = 0xc7, MODRM_RIP = 0x05, LEA = 0x8d, LOAD = 0x8b, CALL = 0xe8, JUMP = 0xe9 };
enum { SHORT_JUMP = 0xeb, SHORT_BRANCH = 0x70, ESCAPE = 0x0f, BRANCH = 0x80, CONDITION_MASK = 0xf0 };

static void add(struct references *references, uint64_t address, bool is_taken)
{
    LIST_ADD(references->list, (struct reference){address, is_taken});
}

static void add_branch(struct references *references, const struct binary *binary, uint64_t target)
{
    uint64_t slot = binary_jump_slot(binary, target);
    add(references, target, false);
    if (slot)
        add(references, slot, false);
}

static int compare_references(const void *left, const void *right)
{
    const struct reference *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

static void scan_operand(struct references *references, const struct binary *binary, const uint8_t *operand,
                         uint64_t end, uint8_t opcode)
{
    int32_t value;
    memcpy(&value, operand, sizeof value);
    uint8_t before = operand[-1];
    if ((before & MODRM_MASK) == MODRM_RIP) {
        add(references, end + value, opcode == LEA);
        /* The displacement counts from the instruction's end, and an immediate may come first. */
        for (int immediate = 1; immediate <= 4 && opcode != LEA && opcode != LOAD; immediate *= 2)
            add(references, end + value + immediate, false);
    }
    if (before == CALL || before == JUMP || (opcode == ESCAPE && (before & CONDITION_MASK) == BRANCH))
        add_branch(references, binary, end + value);
    if (!binary->is_movable && value > PAGE)
        add(references, value, true);
}

static void scan_code(struct references *references, const struct binary *binary, struct range code)
{
    size_t size = code.end - code.start;
    const uint8_t *bytes = binary_bytes(binary, code.start, size);
    for (size_t at = 1; bytes && at < size; at++) {
        if (bytes[at - 1] == SHORT_JUMP || (bytes[at - 1] & CONDITION_MASK) == SHORT_BRANCH)
            add(references, code.start + at + 1 + (int8_t)bytes[at], false);
        if (size - at >= sizeof(int32_t))
            scan_operand(references, binary, bytes + at, code.start + at + sizeof(int32_t),
                         at > 1 ? bytes[at - 2] : 0);
    }
}

void references_scan(struct references *references, const struct binary *binary, struct range code)
{
    scan_code(references, binary, code);
    FOR_LIST (part, binary->parts)
        if (part->function == code.start)
            scan_code(references, binary, part->code);
    if (references->list.count)
        qsort(references->list.items, references->list.count, sizeof(struct reference), compare_references);
}

bool references_touch(const struct references *references, struct range range)
{
    size_t low = 0, high = references->list.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (references->list.items[middle].address < range.start)
            low = middle + 1;
        else
            high = middle;
    }
    return low < references->list.count && references->list.items[low].address < range.end;
}
