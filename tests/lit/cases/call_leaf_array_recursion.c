// Only the leaves of a recursion have a variable-length array. A list of 20,000 nodes needs under 1 MB of stack,
// and must still fit in 8 MB after a clone has fixed the array's length.
// expect: specialized
#include "case.h"

struct node {
    struct node *child;
    u64 value;
};

HOT u64 hot_walk(const struct node *node, unsigned width, unsigned rounds)
{
    if (node->child)
        return mix(hot_walk(node->child, width, rounds) ^ node->value, rounds);
    u64 cells[width];
    for (unsigned i = 0; i < width; i++)
        cells[i] = node->value + i % rounds;
    return cells[node->value % width];
}

int main(void)
{
    enum { DEEP = 20000 };
    static struct node nodes[DEEP];
    REPEAT (DEEP)
        nodes[i] = (struct node){i ? &nodes[i - 1] : NULL, i + 77};
    u64 sum = 0;
    REPEAT (3000000 * STRETCH)
        sum += hot_walk(&nodes[3], OPAQUE(100u), ROUNDS);
    show("shallow", sum);
    fflush(stdout);
    show("deep", hot_walk(&nodes[DEEP - 1], OPAQUE(100u), ROUNDS));
    return 0;
}
