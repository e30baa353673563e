// An exception reaches a noexcept function that its caller knows only by a pointer that may throw. It must end in
// std::terminate, and not in the handler of the caller that has inlined the function.
// expect: specialized
// expect in unit: specialized
#include "../late.h"

#include <exception>

typedef u64 Step(u64, unsigned, long, void (*)());
u64 strict_step(u64 x, unsigned rounds, long ticket, void (*on_error)()) noexcept;

HOT u64 hot_run(Step *step, unsigned rounds, long ticket, void (*on_error)())
{
    u64 x = 1;
    try {
        REPEAT (50)
            x = mix(step(x, rounds, ticket, on_error), rounds);
    } catch (int) {
        puts("caught");
    }
    return x;
}

static void fail()
{
    throw 7;
}

int main()
{
    std::set_terminate([] { puts("terminated"), exit(0); });
    early_then_late(
        [](long ticket) { return hot_run(OPAQUE((Step *)strict_step), ROUNDS, ticket, OPAQUE(&fail)); });
    return 1;
}
