// C++ calls C through a pointer, and C calls a C++ visitor that throws. Clang marks the C function and its call
// `nounwind`, which is not true of the visitor: once all three are one function, the handler must still run.
// expect: specialized
// expect in unit: specialized
#include "../late.h"

#include <stdexcept>

typedef u64 Visitor(u64, long);
extern "C" u64 visit(u64 x, unsigned rounds, long ticket, Visitor *visitor);

static NOINLINE void complain()
{
    throw std::out_of_range("ticket");
}

static u64 check(u64 x, long ticket)
{
    if (ticket < 0)
        OPAQUE (&complain)();
    return x + 1;
}

HOT u64 hot_visit_all(unsigned rounds, long ticket, decltype(&visit) walk, Visitor *visitor)
{
    u64 x = 1;
    try {
        REPEAT (30)
            x = mix(walk(x, rounds, ticket, visitor), rounds);
    } catch (const std::logic_error &error) {
        printf("caught %s\n", error.what());
    }
    return x;
}

int main()
{
    early_then_late(
        [](long ticket) { return hot_visit_all(ROUNDS, ticket, OPAQUE(&visit), OPAQUE(&check)); });
}
