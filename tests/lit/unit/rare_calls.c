// All the time lies beneath one rare call through a pointer, and within a recursion that this call starts.
// RUN: %cc %packed -g %s -o %t
// RUN: %unit --report %t.json --specialized hot_step -- %t
// RUN: jq -e '[.functions[].clones[] | select(.variant == "unit") | .inlined[]] | index("hot_leaf")' %t.json

// A unit that a run had no time to try is stored all the same. The next run holds the trial, and drops a slow one.
// RUN: rm -rf %t.cache && export AUTOJIT_CACHE=%t.cache
// RUN: env STOP_AT=%t.cache %same --options unit=first,inject=slow --no-clones -- %t
// RUN: env UNTIL="the unit was given up" %same --options unit=first,inject=slow --report %t.json -- %t
// RUN: jq -e '[.functions[] | select(.state != "specialized") | .clones[]] | length > 0 and all(.cached)' %t.json
#include "Inputs/await.h"

#include <glob.h>
#include <sys/stat.h>

HOT u64 hot_leaf(u64 x)
{
    return x & 8 ? x * 77 + 1 : x ^ x >> 9;
}

HOT u64 hot_descend(u64 x, int depth)
{
    if (!depth)
        return hot_leaf(x);
    return hot_descend(x + 1, depth - 1) * 3 + hot_descend(x * 5, depth - 1);
}

static u64 (*volatile action)(u64, int) = hot_descend;

HOT u64 hot_step(u64 x)
{
    return action(x, 14) + 1;
}

static int is_stored(const char *cache)
{
    char pattern[4096];
    glob_t found;
    struct stat facts;
    int is_large = 0;
    snprintf(pattern, sizeof pattern, "%s/*.entry", cache);
    if (glob(pattern, 0, NULL, &found) != 0)
        return 0;
    for (size_t i = 0; i < found.gl_pathc; i++)
        is_large |= stat(found.gl_pathv[i], &facts) == 0 && facts.st_size > 4096;
    globfree(&found);
    return is_large;
}

int main(void)
{
    u64 first = hot_step(OPAQUE(1));
    do
        REPEAT (50)
            CHECK(hot_step(OPAQUE(1)) == first);
    while (awaits_unit() && !(getenv("STOP_AT") && is_stored(getenv("STOP_AT"))));
    show("first", first);
    show("late", hot_step(OPAQUE(12345)));
}
