// A System V segment is attached twice. In the middle of a call, a store through one address changes the divisor
// that is read through the other.
// expect: specialized
// expect in unit: specialized
#include "late.h"

#include <sys/shm.h>

enum { COUNT = 64 };

static unsigned *settings, *view;

HOT u64 hot_log(unsigned *log, const unsigned *rounds)
{
    u64 x = 1;
    REPEAT (COUNT) {
        x = mix(x, *rounds);
        log[i] = x % 5 + 2;
    }
    return x;
}

static u64 step(long ticket)
{
    return hot_log(ticket < 0 ? view : view + 2 * COUNT, settings + COUNT / 2);
}

int main(void)
{
    int segment = shmget(IPC_PRIVATE, 4096, 0600);
    settings = shmat(segment, NULL, 0), view = shmat(segment, NULL, 0);
    CHECK(shmctl(segment, IPC_RMID, NULL) == 0 && settings != (void *)-1 && view != (void *)-1);
    settings[COUNT / 2] = 7;
    early_then_late(step);
}
