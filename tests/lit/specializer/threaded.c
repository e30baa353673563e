// An interpreter with computed gotos is cloned, and a short program folds into it.
// RUN: %cc %stock -g %s -o %t && %kept -- %t
// RUN: %cc %packed -g %s -o %t && %kept -- %t
// RUN: %cc %packed -g -fPIC -O1 %s -o %t && %kept -- %t
#include "Inputs/drive.h"

enum { HALT, ADD, TIMES, ALSO_ADD, GAP, SKIP_IF_ODD, FLIP };
static unsigned char program[] = {ADD, 3, TIMES, 5, FLIP, ALSO_ADD, 200, TIMES, 77, HALT, FLIP, HALT};

HOT u64 hot_run(const unsigned char *code, u64 x)
{
    static const void *const labels[] = {&&halt, &&add, &&times, &&add, NULL, &&skip_if_odd, &&flip};
    goto *labels[*code++];
add:
    x += *code++;
    goto *labels[*code++];
times:
    x *= *code++;
    goto *labels[*code++];
skip_if_odd:
    code += x & 1;
    goto *labels[*code++];
flip:
    x = ~x;
    goto *labels[*code++];
halt:
    return x;
}

// Two tables and labels by name, whose addresses leave the function too.
HOT u64 hot_mixed(u64 x, u64 divisor, const void **seen)
{
    static const void *const even[] = {&&grow, &&shrink}, *const odd[] = {&&shrink, &&next, &&grow};
    *seen = even;
    for (int i = 0; i < 300; i++) {
        goto *(i % 7 == 0 ? &&next : x & 1 ? odd[x % 3] : even[x >> 8 & 1]);
    grow:
        x = stir(x, divisor);
        continue;
    shrink:
        x = x / divisor + i;
    next:
        x++;
    }
    return x;
}

static u64 drive_program(void)
{
    u64 sum = 0;
    REPEAT (200)
        sum += hot_run(OPAQUE(&program[0]), sum + i);
    return sum;
}

int main(void)
{
    UNTIL_GUARD("hot_run", "== {1, 2, 6, 3, 2, 0}", drive_program());
    program[1] = 9;
    show("operand", drive_program());
    program[4] = SKIP_IF_ODD, program[5] = program[6] = FLIP;
    show("operation", drive_program());
    program[9] = FLIP;
    show("longer", drive_program());

    const void *before, *after;
    hot_mixed(1, OPAQUE(3), &before);
    UNTIL_GUARD("hot_mixed", "divisor == 3", hot_mixed(OPAQUE(1), OPAQUE(3), &after));
    CHECK(before == after);
    for (u64 x = 0; x < 10; x++)
        show("mixed", hot_mixed(x, OPAQUE(3), &after));
}
