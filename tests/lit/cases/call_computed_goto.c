// A threaded interpreter saves its label addresses on the first call and jumps to them later.
// A careless clone follows them into the original body, whose frame and registers differ.
// expect: refused UNSUPPORTED
#include "case.h"

enum { MIX, ADD, ROTATE, HALT, LENGTH = 5 };

HOT u64 hot_interpret(u64 x, unsigned rounds, const unsigned char *program, void **threaded)
{
    static void *const labels[] = {&&do_mix, &&do_add, &&do_rotate, &&do_halt};
    if (!threaded[0]) {
        REPEAT (LENGTH)
            threaded[i] = labels[program[i]];
    }
    goto **threaded++;
do_mix:
    x = mix(x, rounds);
    goto **threaded++;
do_add:
    x += rounds;
    goto **threaded++;
do_rotate:
    x = x << 7 | x >> 57;
    goto **threaded++;
do_halt:
    return x;
}

int main(void)
{
    unsigned char program[LENGTH] = {ADD, MIX, ROTATE, ADD, HALT};
    void *threaded[LENGTH] = {0};
    u64 x = 1;
    REPEAT (WARM)
        x = hot_interpret(x, ROUNDS, program, threaded);
    show("warm", x);
    program[0] = ROTATE;
    threaded[0] = NULL;
    REPEAT (TAIL)
        x = hot_interpret(x, ROUNDS + i % 2, program, threaded);
    show("tail", x);
    return 0;
}
