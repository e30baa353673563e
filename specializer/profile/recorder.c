#include "specializer/profile/recorder.h"

void autojit_record_value(struct observation *seen, uint64_t value, int64_t offset)
{
    observe(seen, value, offset);
}

void autojit_record_use(struct shadow *shadow, uint64_t address, uint64_t size, uint64_t use)
{
    for (uint64_t end = address + size; address < end;) {
        uint64_t page = address / PAGE * PAGE;
        size_t slot = shadow_slot(shadow, page);
        if (!shadow->pages[slot] && shadow->count == MOST_SHADOW_PAGES)
            return;
        shadow->count += !shadow->pages[slot];
        shadow->pages[slot] = page;
        for (; address < end && address < page + PAGE; address++)
            if (shadow->uses[slot][address - page] < use)
                shadow->uses[slot][address - page] = use;
    }
}
