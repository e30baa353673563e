// A call that cannot be rehearsed gets a cautious clone, and the report says so.
// RUN: %cc %stock -g %s -o %t
// RUN: %kept --report %t.json --function hot_faulting --state specialized -- %t
// RUN: FileCheck %s < %t.json
// CHECK: "rehearsals": 0
// CHECK: "cautious": true
// CHECK: not rehearsed
#include "Inputs/drive.h"
#include <signal.h>

// In a rehearsal, no handler takes the trap.
static void drive_ignore(int signal) {}

HOT u64 hot_faulting(u64 divisor)
{
    u64 x = 1;
    REPEAT (20000)
        x = stir(x, divisor);
    __builtin_debugtrap();
    return x;
}

int main(void)
{
    signal(SIGTRAP, drive_ignore);
    UNTIL_GUARD("hot_faulting", "divisor == 7", hot_faulting(OPAQUE(7)));
}
