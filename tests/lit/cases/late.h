// For cases whose tricky event has to meet a live clone, however busy the machine is.
#include "repeat.h"

// During its trial a clone gets only some of the calls, so this waits for one that has won and holds a hot_* function.
static int awaits_clone(void)
{
    char *report = read_report(), *next;
    for (char *entry = report; entry; entry = next) {
        if ((next = strstr(entry + 1, "\"name\"")))
            next[-1] = '\0';
        if (strstr(entry, "hot_") && strstr(entry, "\"specialized\"") &&
            (strstr(entry, "\"gain\"") || strstr(entry, "\"unit\"")))
            return 0;
    }
    return report && clock() < 5 * STRETCH * CLOCKS_PER_SEC;
}

// Calls `step` with positive tickets, which must all give the same result, until a clone is live; then once with -1.
// The tickets vary, so that no guard keeps the last call out of the clone.
static void early_then_late(u64 (*volatile step)(long ticket))
{
    long ticket = 1000;
    u64 first = step(ticket);
    do
        for (clock_t lap = clock(); clock() - lap < CLOCKS_PER_SEC / 200;)
            REPEAT (16)
                CHECK(step(++ticket) == first);
    while (awaits_clone());
    show("early", first);
    fflush(stdout);
    show("late", step(-1));
}

static inline u64 hash_of(const void *bytes, size_t size)
{
    u64 hash = 1;
    REPEAT ((long)size)
        hash = hash * 0x100000001b3 + ((const unsigned char *)bytes)[i];
    return hash;
}

static inline u64 bits_of(double value)
{
    u64 bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}
