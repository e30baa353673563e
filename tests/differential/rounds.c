/* Prints the checksums of the first early round and the first late one, and fails if another round differs
   from those. The output does not depend on the number of rounds, so the program can run for just as long as
   its clones take: the late rounds begin when the file argv[1] exists. */
#include "rounds.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LATE_ROUNDS = 2, MOST_CHECKPOINTS = 1024 };

static const char *stop_file;
static char *saved;
static uint64_t checksum;
static long rounds, checkpoints;
static int late;

void observe(uint64_t value)
{
    checksum = (checksum ^ value) * 0x9e3779b97f4a7c15;
    checksum ^= checksum >> 32;
}

void observe_bytes(const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (const char *)bytes + i, sizeof word);
        observe(word);
    }
}

/* Comparing first keeps it from writing to constants. */
void restore(void)
{
    const char *from = saved;
    for (const struct state *state = states; state->at; from += state++->size)
        if (memcmp((void *)state->at, from, state->size) != 0)
            memcpy((void *)state->at, from, state->size);
}

static void save(void)
{
    size_t size = 0;
    for (const struct state *state = states; state->at; size += state++->size) {
        saved = realloc(saved, size + state->size);
        memcpy(saved + size, (void *)state->at, state->size);
    }
}

void checkpoint(const char *name, int call)
{
    static uint64_t first[MOST_CHECKPOINTS];
    if (checkpoints == MOST_CHECKPOINTS)
        abort();
    if (!rounds || checksum != first[checkpoints])
        printf("%s %s, call %d: %016lx\n", late ? "late" : "early", name, call, checksum);
    if (rounds && checksum != first[checkpoints])
        exit(1);
    first[checkpoints++] = checksum;
    checksum = 0;
}

int is_late(void)
{
    return late;
}

int next_round(void)
{
    checkpoint("round", 0);
    checkpoints = 0, rounds++;
    restore();
    if (late)
        return rounds < LATE_ROUNDS;
    if (access(stop_file, F_OK) == 0)
        late = 1, rounds = 0;
    else
        usleep(2000); /* leaves the core to the compiler */
    return 1;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    stop_file = argv[1];
    setlinebuf(stdout); /* so that a crash shows where it came */
    set_up();
    save();
    run_rounds();
}
