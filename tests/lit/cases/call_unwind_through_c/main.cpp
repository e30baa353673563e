// A C++ function calls a small C function, whose error callback throws, or ends the thread. Unwinding passes through
// C frames on this platform, so the caller's handler and destructors must run, also once the C function is inlined.
// expect: specialized
#include "../case.h"
#include <pthread.h>

extern "C" u64 step(u64 x, unsigned rounds, long ticket, void (*on_error)());

static long cleanups;
struct Guard {
    ~Guard()
    {
        cleanups++;
    }
};

HOT u64 hot_run(u64 x, unsigned rounds, long ticket, void (*on_error)())
{
    Guard guard;
    try {
        for (int i = 0; i < 8; i++)
            x = step(x, rounds, ticket, on_error);
    } catch (int error) {
        printf("caught %d\n", error);
    }
    return x;
}

static void leave()
{
    pthread_exit(nullptr);
}
static void fail()
{
    throw 7;
}

int main()
{
    u64 x = 1;
    REPEAT (WARM / 6)
        x = hot_run(x, ROUNDS, i, fail);
    show("warm", x);

    cleanups = 0;
    pthread_t thread;
    pthread_create(
        &thread, nullptr, [](void *) { return (void *)hot_run(1, ROUNDS, OPAQUE(-1), leave); }, nullptr);
    pthread_join(thread, nullptr);
    printf("destructors after pthread_exit: %ld\n", cleanups);

    cleanups = 0;
    fflush(stdout);
    hot_run(1, ROUNDS, OPAQUE(-1), fail);
    printf("destructors after throw: %ld\n", cleanups);
    return 0;
}
