// Each hot innermost loop gets a note: vectorized, or what kept it scalar.
// RUN: %cc %packed -g %s -o %t && %kept --report %t.json --specialized hot_loops -- %t
// RUN: jq -r '.functions[].clones[-1].loops[]? | "\(.source):\(.line) \(.transformed) \(.how)"' %t.json | FileCheck %s

// Without debug information the log names no line.
// RUN: %cc %packed %s -o %t && %autojit run --log --report=%t.%%p.json --options trial=0,tune=0 %t 2> %t.log
// RUN: grep -q 'hot_loops: a loop: vectorized' %t.log && not grep 'line 0' %t.log
#include "Inputs/drive.h"

enum { COUNT = 1000 };
static unsigned from[COUNT], to[COUNT];

HOT u64 hot_loops(unsigned *restrict out, const unsigned *restrict in, int count, u64 divisor)
{
    // CHECK-DAG: loop_notes.c:[[#@LINE+1]] true vectorized, {{[0-9]+}} iterations wide
    for (int i = 0; i < count; i++)
        out[i] = in[i] * 3 + i;
    u64 x = 1;
    // CHECK-DAG: loop_notes.c:[[#@LINE+1]] false scalar: each iteration takes a value from the one before
    for (int i = 0; i < count; i++)
        x = stir(x, divisor) + out[i];
    return x;
}

int main(void)
{
    UNTIL_GUARD("hot_loops", "== 7", hot_loops(to, from, OPAQUE(COUNT), OPAQUE(7)));
}
