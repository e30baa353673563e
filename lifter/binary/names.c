#include "lifter/binary/names.h"

#include <stdlib.h>
#include <xxhash.h>

static void link_entry(struct names *names, size_t number)
{
    struct name_entry *entry = &names->entries.items[number];
    uint32_t *bucket = &names->buckets[entry->hash & (names->bucket_count - 1)];
    entry->next = *bucket;
    *bucket = number + 1;
}

void names_add(struct names *names, struct name name)
{
    if (names->entries.count == names->bucket_count) {
        free(names->buckets);
        names->bucket_count = names->bucket_count ? 4 * names->bucket_count : 64;
        names->buckets = allocate(names->bucket_count, sizeof *names->buckets);
        for (size_t number = 0; number < names->entries.count; number++)
            link_entry(names, number);
    }
    LIST_ADD(names->entries, (struct name_entry){name, XXH3_64bits(name.text, name.length), 0});
    link_entry(names, names->entries.count - 1);
}

void names_free(struct names *names)
{
    free(names->entries.items);
    free(names->buckets);
    *names = (struct names){0};
}

size_t names_next(const struct names *names, struct name name, size_t previous)
{
    if (!names->bucket_count)
        return SIZE_MAX;
    const struct name_entry *entries = names->entries.items;
    uint32_t hash = previous == SIZE_MAX ? XXH3_64bits(name.text, name.length) : entries[previous].hash;
    size_t link =
        previous == SIZE_MAX ? names->buckets[hash & (names->bucket_count - 1)] : entries[previous].next;
    while (link && !(entries[link - 1].hash == hash && name_equals(entries[link - 1].name, name)))
        link = entries[link - 1].next;
    return link - 1;
}
