// These need no builtin: LLVM expands them, once a guard has fixed the size and the level has SSE4.1.
// RUN: %cc %stock %s -lm -o %t
// RUN: rm -rf %t.dump
// RUN: %same --options dump=%t.dump --specialized hot_shuffle --guard '== 12' -- %t
// RUN: cat %t.dump/hot_shuffle.*.s | not grep call
#include "../cases/repeat.h"
#include <math.h>

enum { COUNT = 200 };

HOT double hot_shuffle(char *bytes, size_t size)
{
    double sum = 0;
    for (char *at = bytes; at < bytes + COUNT; at++) {
        memcpy(at + 40, at, size);
        memmove(at + 1, at + 3, size);
        memset(at + 20, *at, size);
        double value = *at / 4.0;
        sum += !memcmp(at + 20, at + 21, size) + floor(value) + 2 * ceil(value) + trunc(value) * rint(value);
    }
    return sum;
}

static u64 shuffle_many(void)
{
    char bytes[2 * COUNT];
    u64 seed = 1, hash = 0;
    for (int turn = 0; turn < 100; turn++) {
        REPEAT (2 * COUNT)
            bytes[i] = next_random(&seed);
        hash = hash * 31 + (long)hot_shuffle(bytes, OPAQUE(12));
    }
    return hash;
}

int main(void)
{
    repeat(shuffle_many);
}
