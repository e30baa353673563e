// A call that allocates, frees a block from before it, and catches its own exception is rehearsed to its end.
// RUN: %cxx %stock -I%cases %s -o %t
// RUN: printf '[functions]\nhot = hot_fold*\n[options]\nonly-listed = true\ntrial = false\n' > %t.ini
// RUN: env AUTOJIT_CONFIG=%t.ini AUTOJIT_REPORT=%t.json LD_PRELOAD=%lib %t > %t.out
// RUN: %t | diff - %t.out
// RUN: FileCheck %s --implicit-check-not=differed < %t.json
// CHECK: "state": "specialized"
// CHECK: "rehearsals": {{[1-9]}}
#include "case.h"

#include <memory>
#include <vector>

extern "C" HOT void hot_fold(std::unique_ptr<u64> &state, unsigned rounds)
{
    std::vector<u64> steps{*state};
    for (unsigned i = 0; i < 50 * rounds; i++)
        steps.push_back(mix(steps.back(), rounds));
    try {
        throw steps[steps.back() % steps.size()];
    } catch (u64 picked) {
        state = std::make_unique<u64>(picked + 1);
    }
}

int main()
{
    auto state = std::make_unique<u64>(1);
    REPEAT (400000)
        hot_fold(state, ROUNDS);
    show("folded", *state);
}
