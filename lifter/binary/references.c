#include "lifter/binary/references.h"

#include <stdlib.h>

struct scan {
    struct references *references;
    const struct binary *binary;
};

static void add(uint64_t address, enum operand_kind kind, void *context)
{
    const struct scan *scan = context;
    if (kind != OPERAND_ABSOLUTE || !scan->binary->is_movable)
        LIST_ADD(scan->references->list,
                 (struct reference){address, kind == OPERAND_ADDRESS || kind == OPERAND_ABSOLUTE});
    uint64_t slot = kind == OPERAND_BRANCH ? binary_jump_slot(scan->binary, address) : 0;
    if (slot)
        add(slot, OPERAND_ACCESS, context);
}

static int compare_references(const void *left, const void *right)
{
    const struct reference *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

static void scan_code(struct references *references, const struct binary *binary, struct range code)
{
    struct bytes bytes = {binary_bytes(binary, code.start, code.end - code.start), code.end - code.start};
    if (bytes.data)
        target_scan_operands(bytes, code.start, add, &(struct scan){references, binary});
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
