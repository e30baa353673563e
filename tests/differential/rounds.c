/* Prints the first round's checksum, and fails if a later round has another. The output does not depend on
   the number of rounds, so the program can run for just as long as its clones take: until the file argv[1]
   exists. */
#include "rounds.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *stop_file;
static char *saved;
static uint64_t checksum;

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

int next_round(void)
{
    static uint64_t first, rounds;
    if (!rounds++)
        printf("%016lx\n", first = checksum);
    if (checksum != first) {
        printf("round %lu gave %016lx\n", rounds, checksum);
        exit(1);
    }
    checksum = 0;
    restore();
    static int last_rounds = 3;
    if (access(stop_file, F_OK) == 0)
        return last_rounds--;
    /* Leaves the core to the compiler. */
    usleep(1000);
    return 1;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    stop_file = argv[1];
    set_up();
    save();
    run_rounds();
}
