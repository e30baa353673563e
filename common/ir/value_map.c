#include "common/ir/value_map.h"

#include <stdlib.h>
#include <sys/param.h>

static struct value_entry *find(const struct value_map *map, const void *key)
{
    size_t at = (uintptr_t)key * HASH_MULTIPLIER >> 32;
    for (;; at++) {
        struct value_entry *entry = &map->entries[at & (map->capacity - 1)];
        if (entry->key == key || !entry->key)
            return entry;
    }
}

double map_get(const struct value_map *map, const void *key)
{
    return map->count ? find(map, key)->number : 0;
}

void map_set(struct value_map *map, const void *key, double number)
{
    if (2 * map->count >= map->capacity) {
        struct value_map larger = {.count = map->count, .capacity = MAX(64, 2 * map->capacity)};
        larger.entries = allocate(larger.capacity, sizeof *larger.entries);
        for (size_t i = 0; i < map->capacity; i++)
            if (map->entries[i].key)
                *find(&larger, map->entries[i].key) = map->entries[i];
        free(map->entries);
        *map = larger;
    }
    struct value_entry *entry = find(map, key);
    map->count += !entry->key;
    *entry = (struct value_entry){key, {number}};
}

void *map_get_pointer(const struct value_map *map, const void *key)
{
    return map->count ? find(map, key)->pointer : NULL;
}

void map_set_pointer(struct value_map *map, const void *key, void *pointer)
{
    map_set(map, key, 0);
    find(map, key)->pointer = pointer;
}

void map_clear(struct value_map *map)
{
    free(map->entries);
    *map = (struct value_map){0};
}
