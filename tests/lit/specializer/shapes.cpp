// Alignment, a pipeline of virtual calls, a triangular nest over a variable-length array: each taken for granted
// and then broken.
// RUN: %cxx %stock -g -Wno-vla-cxx-extension %s -o %t && %kept -- %t
// RUN: %cxx %packed -g -Wno-vla-cxx-extension %s -o %t && %kept -- %t
#include "Inputs/drive.h"
#include <vector>

alignas(64) static unsigned cells[256];

extern "C" HOT u64 hot_aligned(const unsigned *from, int count)
{
    u64 x = 1;
    for (int row = 0; row < count; row++)
        for (u64 lead = 0; lead < ((u64)from >> 2 & 3) + 2; lead++)
            x = x * 31 + from[row + lead];
    return x;
}

struct Stage {
    virtual unsigned apply(unsigned x) const = 0;
};
struct Offset : Stage {
    unsigned amount = 3;
    unsigned apply(unsigned x) const override
    {
        return x + amount;
    }
};
struct Wrap : Stage {
    unsigned modulus = 1000;
    unsigned apply(unsigned x) const override
    {
        return x * 7 % modulus;
    }
};

extern "C" HOT u64 hot_pipeline(const std::vector<Stage *> &stages, int count)
{
    u64 sum = 0;
    for (int i = 0; i < count; i++) {
        unsigned x = cells[i];
        for (const Stage *stage : stages)
            x = stage->apply(x);
        sum += x;
    }
    return sum;
}

extern "C" HOT u64 hot_triangle(int size, int count)
{
    u64 sum = 0;
    for (int start = 0; start < count; start++) {
        unsigned row[size];
        for (int i = 0; i < size; i++)
            row[i] = cells[start + i];
        for (int i = 1; i < size; i++)
            for (int j = 0; j < i; j++)
                row[i] = row[i] * 3 + row[j];
        sum += row[size - 1];
    }
    return sum;
}

int main()
{
    const volatile int count = 200, size = 5;
    const unsigned *volatile from = cells + 1;
    REPEAT (256)
        cells[i] = i * 2654435761u;
    UNTIL_GUARD("hot_aligned", "the alignment bits of from", hot_aligned(from, count));
    REPEAT (8)
        show("misaligned", hot_aligned(from + i, count));

    Offset offset;
    Wrap wrap;
    std::vector<Stage *> stages = {&offset, &wrap, &offset};
    UNTIL_GUARD("hot_pipeline", "== {1, 0, 1}", hot_pipeline(stages, count));
    wrap.modulus = 999;
    show("field", hot_pipeline(stages, count));
    wrap.modulus = 1000;
    stages[2] = &wrap;
    show("stage", hot_pipeline(stages, count));
    for (; !stages.empty(); stages.pop_back())
        show("shorter", hot_pipeline(stages, count));

    UNTIL_GUARD("hot_triangle", "size == 5", hot_triangle(size, count));
    REPEAT (8)
        show("triangle", hot_triangle(i + 1, count));
}
