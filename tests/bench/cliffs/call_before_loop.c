/* One unknown call comes before a loop of callbacks. -DNO_CALL shows the gain. */
#include <stdio.h>
#include <stdlib.h>
#define NOINLINE __attribute__((noinline))
struct job {
    void (*eval)(int *, const struct job *);
    int shift;
};
NOINLINE void eval(int *v, const struct job *j)
{
    *v = (*v * 3 + 7) >> j->shift;
}
struct job job = {eval, 2};
short in[4096], out[4096];

/* Little CMS's shape: one unknown call for each row, then a callback for each pixel. */
NOINLINE void run(struct job *j, const short *in, short *out, int n)
{
#ifndef NO_CALL
    if (rand() < 0)
        return;
#endif
    for (int i = 0; i < n; i++) {
        int v = in[i];
        j->eval(&v, j);
        out[i] = v;
    }
}

int main(int argc, char **argv)
{
    long sum = 0;
    for (int r = 0; r < 200000; r++) {
        in[r % 4096] = r;
        run(&job, in, out, 4095 + argc);
        sum += out[r * 7 % 4096];
    }
    printf("%ld\n", sum);
}
