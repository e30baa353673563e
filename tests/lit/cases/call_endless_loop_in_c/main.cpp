// A C function waits for a signal in an endless loop, which C allows. Its C++ caller promises to make progress, and
// goes on to a load that would fault. Inlining must neither drop the loop nor move the load in front of it.
// expect: specialized
// expect in unit: specialized
#include "../late.h"

#include <signal.h>
#include <sys/time.h>

extern "C" void halt_unless(long ticket);

HOT u64 hot_run(const unsigned *rounds, long ticket)
{
    u64 x = 1;
    REPEAT (50) {
        halt_unless(ticket);
        x = mix(x, *rounds);
    }
    return x;
}

static u64 step(long ticket)
{
    static unsigned rounds = ROUNDS;
    if (ticket > 0)
        return hot_run(&rounds, ticket);
    signal(SIGALRM, [](int) { _exit(write(STDOUT_FILENO, "halted\n", 7) != 7); });
    itimerval soon = {{}, {0, 20000}};
    setitimer(ITIMER_REAL, &soon, nullptr);
    return hot_run(OPAQUE((unsigned *)nullptr), ticket);
}

int main()
{
    early_then_late(step);
    return 1;
}
