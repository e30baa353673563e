// A direct-threaded interpreter: its bytecode holds the addresses of its labels, and one operation rewrites itself.
#include "await.h"

#define FILLERS(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
enum { SET, ADD, MIX, SLOW, COUNT, CHECK_, SHOW, SWAP, HALT, FILLER };

struct operation {
    const void *label;
    long operand;
};

HOT u64 hot_stir(u64 x, u64 scale)
{
    for (int i = 0; i < 3; i++)
        x = x & 4 ? x * scale + 1 : x ^ x >> 7;
    return x;
}

// With `source`, it only translates that.
HOT u64 hot_run(struct operation *code, const long (*source)[2])
{
#define X(number) &&filler_##number,
    static const void *const labels[] = {&&set,   &&add,  &&mix,  &&slow, &&count,
                                         &&check, &&show, &&swap, &&halt, FILLERS(X)};
#undef X
    for (; source; source++, code++) {
        *code = (struct operation){labels[source[0][0]], source[0][1]};
        if (source[0][0] == HALT)
            return 0;
    }
    struct operation *at = code;
    u64 x = 0, first = 0;
    long left = 0;
#define NEXT goto * (++at)->label
    goto * at->label;
set:
    x = 1, left = at->operand;
    code[3].label = &&slow;
    NEXT;
add:
    x += at->operand;
    NEXT;
slow:
    at->label = at->operand > 5 ? &&mix : &&add;
    x ^= 99;
    NEXT;
mix:
    x = hot_stir(x, at->operand);
    NEXT;
count:
    at = --left ? code + at->operand : at + 1;
    goto * at->label;
check:
    first = first ?: x;
    CHECK(x == first);
    at = awaits_unit() ? code : at + 1;
    goto * at->label;
show:
    show("x", x + (code[3].label == &&mix) + 2 * (code[1].label == labels[ADD]));
    NEXT;
swap:
    code[1].label = labels[at->operand];
    NEXT;
halt:
    return x;
#define X(number)                                             \
    filler_##number : x = x * (2 * number + 3) + at->operand; \
    NEXT;
    FILLERS(X)
}

int main(void)
{
    // All that follows CHECK_ runs only once the clone is live. It brings new operations, and puts one into the hot loop.
    static const long source[][2] = {{SET, 20000}, {ADD, 3},        {MIX, 5}, {SLOW, 7},
                                     {FILLER, 1},  {COUNT, 1},      {CHECK_}, {SHOW},
                                     {SET, 300},   {FILLER + 3, 2}, {MIX, 3}, {SWAP, FILLER + 6},
                                     {COUNT, 9},   {SHOW},          {HALT}};
    static const long again[][2] = {{SET, 500},         {ADD, 3},   {MIX, 9}, {SLOW, 2},
                                    {SWAP, FILLER + 5}, {COUNT, 1}, {SHOW},   {HALT}};
    static struct operation code[16];
    hot_run(code, source);
    show("result", hot_run(code, NULL));
    hot_run(code, again);
    show("again", hot_run(code, NULL));
}
