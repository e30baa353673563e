/* What a probe learns about one value in one call. Freestanding, since it runs in a stage. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum { MAX_TABLE_ENTRIES = 64 };

struct observation {
    uint64_t count, ors, ands; /* it was constant if the last two agree */
    bool not_power_of_two;
    bool not_table; /* one offset gave two values, or there were too many offsets */
    uint32_t entry_count;
    struct table_entry {
        int64_t offset;
        uint64_t value;
    } entries[MAX_TABLE_ENTRIES];
};

static inline void observe(struct observation *seen, uint64_t value, int64_t offset)
{
    seen->ands = seen->count++ ? seen->ands & value : value;
    seen->ors |= value;
    seen->not_power_of_two |= !value || (value & (value - 1));
    if (seen->not_table)
        return;
    uint32_t at = 0;
    while (at < seen->entry_count && seen->entries[at].offset != offset)
        at++;
    if (at < seen->entry_count || at == MAX_TABLE_ENTRIES)
        seen->not_table = at == MAX_TABLE_ENTRIES || seen->entries[at].value != value;
    else
        seen->entries[seen->entry_count++] = (struct table_entry){offset, value};
}

static inline bool is_constant(const struct observation *seen)
{
    return seen->ors == seen->ands;
}
