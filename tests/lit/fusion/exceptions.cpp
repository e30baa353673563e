// Calls that may throw, and temporaries that destructors release, still make a chain.
// RUN: %cxx %stock -I%root/include %s -o %t
// RUN: %same --report %t.json --options check-fusion=true --function guarded --inlined finish -- %t
// RUN: %python %S/../header/Inputs/live.py %t.json _Z7guardedPK4listm | FileCheck %s
// CHECK: 2 hits, 0 misses, 1 fusions
// CHECK: the fusion rule linear gave the same results
#include <cstdlib>
#include <memory>

volatile bool is_short_of_memory;
#define malloc(size) (is_short_of_memory ? nullptr : malloc(size))
#define FAIL throw 1
#include "Inputs/list.h"

struct releaser {
    void operator()(list *old) const
    {
        release(old);
    }
};
using owned = std::unique_ptr<list, releaser>;

AUTOJIT_NOINLINE list *guarded(const list *from, uint64_t term)
{
    owned a(add(from, term)), b(multiply(a.get(), 5));
    return add(b.get(), 1);
}
AUTOJIT_SPECIALIZE(guarded);

int main(int argc, char **)
{
    show(guarded(&ones, argc));
    autojit_wait();
    show(guarded(&ones, argc));
    is_short_of_memory = true;
    try {
        show(guarded(&ones, argc));
    } catch (int) {
        printf("caught, %d alive\n", alive);
    }
}
