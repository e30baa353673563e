/* Built with -ffast-math, but the only float operation is a comparison, which no compile can change. */
#include <stdio.h>
float level[4096];
unsigned out[4096];

__attribute__((noinline)) void bin(unsigned *out, const float *level, int n, unsigned d)
{
    for (int i = 0; i < n; i++)
        out[i] += (out[i] + i) / d + (level[i] > 0.5f);
}

int main(int argc, char **argv)
{
    for (int r = 0; r < 100000; r++)
        level[r % 4096] = r % 3, bin(out, level, 4095 + argc, 6 + argc);
    printf("%u\n", out[99]);
}
