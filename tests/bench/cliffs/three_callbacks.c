/* Three callbacks in one basic block, as in a colour transform. -DSPLIT, which puts branches between them,
 * shows the gain. */
#include <stdio.h>
#define NOINLINE __attribute__((noinline))
struct job {
    void (*load)(const short *, int *), (*eval)(int *), (*store)(const int *, short *);
};
NOINLINE void load(const short *in, int *v)
{
    *v = *in;
}
NOINLINE void eval(int *v)
{
    *v = *v * 3 + 7;
}
NOINLINE void store(const int *v, short *out)
{
    *out = *v >> 2;
}
struct job job = {load, eval, store};
short in[4096], out[4096];

NOINLINE void run(struct job *j, const short *in, short *out, int n)
{
    for (int i = 0; i < n; i++) {
        int v;
        j->load(in + i, &v);
#ifdef SPLIT
        if (j->eval)
            j->eval(&v);
        if (j->store)
            j->store(&v, out + i);
#else
        j->eval(&v);
        j->store(&v, out + i);
#endif
    }
}

int main(int argc, char **argv)
{
    long sum = 0;
    for (int r = 0; r < 80000; r++) {
        in[r % 4096] = r;
        run(&job, in, out, 4095 + argc);
        sum += out[r * 7 % 4096];
    }
    printf("%ld\n", sum);
}
