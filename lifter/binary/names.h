/* A hash index over names. Each added name gets the next number, and a name may be added many times. */
#pragma once
#include "common/base/base.h"

#include <string.h>

/* Not terminated, and not owned. */
struct name {
    const char *text;
    size_t length;
};

static inline struct name name_of(const char *text)
{
    return (struct name){text, strlen(text)};
}

static inline bool name_equals(struct name a, struct name b)
{
    return a.length == b.length && (!a.length || memcmp(a.text, b.text, a.length) == 0);
}

struct name_entry {
    struct name name;
    uint32_t hash, next; /* links hold a number plus one */
};

/* Start from {0}. */
struct names {
    LIST(struct name_entry) entries;
    uint32_t *buckets;
    size_t bucket_count;
};

void names_add(struct names *names, struct name name);
void names_free(struct names *names);

/* The next older number of `name` after `previous`, which starts as SIZE_MAX; SIZE_MAX at the end. */
size_t names_next(const struct names *names, struct name name, size_t previous);

#define FOR_NAMED(number, names, name)                                          \
    for (size_t number = names_next(names, name, SIZE_MAX); number != SIZE_MAX; \
         number = names_next(names, name, number))
