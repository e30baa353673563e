// A tree is walked through a pointer in each node, so no call graph shows the recursion. Each level has a temporary
// on the heap, and only leaves have an array on the stack. 20,000 levels must fit in 8 MB once both sizes are fixed.
// expect: specialized
// expect in unit: specialized
#include "late.h"

enum { DEEP = 20000, WIDTH = 100 };

static struct node {
    u64 (*volatile visit)(const struct node *, unsigned width, unsigned rounds);
    const struct node *child;
    u64 value;
} nodes[DEEP];

HOT u64 hot_visit(const struct node *node, unsigned width, unsigned rounds)
{
    u64 *temporary = malloc(width * sizeof *temporary), result;
    for (unsigned i = 0; i < width; i++)
        temporary[i] = node->value + i % rounds;
    if (node->child) {
        result = node->child->visit(node->child, width, rounds);
    } else {
        u64 cells[width];
        for (unsigned i = 0; i < width; i++)
            cells[i] = temporary[i] / rounds;
        result = cells[node->value % width];
    }
    result = mix(result + temporary[result % width], rounds);
    free(temporary);
    return result;
}

static u64 step(long ticket)
{
    return hot_visit(&nodes[ticket < 0 ? DEEP - 1 : 3], OPAQUE(WIDTH), ROUNDS);
}

int main(void)
{
    REPEAT (DEEP)
        nodes[i] = (struct node){hot_visit, i ? &nodes[i - 1] : NULL, i + 77};
    early_then_late(step);
}
