#include "specializer/model/clone.h"

#include <stdio.h>
#include <string.h>

struct tally tallies_sum(const struct tallies *tallies)
{
    struct tally sum = {0};
    for (const struct tally *shard = tallies->shards; shard < tallies->shards + TALLY_SHARDS; shard++)
        sum = (struct tally){sum.hits + shard->hits, sum.misses + shard->misses, sum.exits + shard->exits,
                             sum.strays + shard->strays};
    return sum;
}

bool has_line(const char *lines, const char *line)
{
    size_t length = strlen(line);
    for (const char *at = lines; *at; at = strchr(at, '\n') + 1)
        if (strncmp(at, line, length) == 0 && at[length] == '\n')
            return true;
    return false;
}

void add_line(char *lines, size_t capacity, const char *line)
{
    size_t used = strlen(lines);
    if (!has_line(lines, line) && used + strlen(line) + 2 <= capacity)
        (void)snprintf(lines + used, capacity - used, "%s\n", line);
}
