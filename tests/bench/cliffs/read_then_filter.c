/* Each row starts with a system call. -DBUFFERED, which makes those rare, shows the gain. */
#include <stdio.h>
#include <stdlib.h>
enum { WIDTH = 16384 };
struct format {
    int depth, taps;
};
struct format format;
unsigned char row[WIDTH + 64];
float weights[16], out[WIDTH];

/* pamscale's shape: each iteration starts with a read(), and the inner loops have no site. */
double filter(FILE *in, const struct format *f, int rows)
{
    double sum = 0;
    for (int y = 0; y < rows; y++) {
        if (!fread(row, 1, WIDTH, in))
            exit(1);
        row[y % 64] = y;
        for (int x = 0; x < WIDTH; x++) {
            float total = 0;
            for (int k = 0; k < f->taps; k++)
                total += row[x + k * f->depth] * weights[k];
            out[x] = total;
        }
        sum += out[y % 32];
    }
    return sum;
}
double (*volatile entry)(FILE *, const struct format *, int) = filter;

int main(int argc, char **argv)
{
    FILE *in = fopen("/dev/zero", "r");
#ifdef BUFFERED /* the same work, but read() is rare */
    setvbuf(in, malloc(1 << 24), _IOFBF, 1 << 24);
#endif
    format = (struct format){2 + argc, 6 + argc};
    for (int k = 0; k < 16; k++)
        weights[k] = k;
    printf("%f\n", entry(in, &format, 24000));
}
