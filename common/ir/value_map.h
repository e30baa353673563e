/* Numbers or pointers by LLVM value or block. Start from {0}. */
#pragma once
#include "common/base/base.h"

struct value_map {
    struct value_entry {
        const void *key;
        union {
            double number;
            void *pointer;
        };
    } *entries;
    size_t count, capacity;
};

double map_get(const struct value_map *map, const void *key); /* 0 if absent */
void map_set(struct value_map *map, const void *key, double number);
void *map_get_pointer(const struct value_map *map, const void *key); /* NULL if absent */
void map_set_pointer(struct value_map *map, const void *key, void *pointer);
void map_clear(struct value_map *map);
