/* The other files here were made from this one by autojit 0.1.0, and must never be made again:
     clang-22 -O2 -s $(autojit cflags) prog.c -o prog
     autojit run --report=report.json ./prog 3000
     autojit report --config=config.ini report.json
     autojit report report.json > table.txt
   Usage: prog ROUNDS [FILE]; with FILE, it goes on until that holds a gain. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned char row[4099];

__attribute__((noinline)) unsigned smooth(const unsigned char *in, int count, int taps)
{
    unsigned total = 0;
    for (int i = 0; i + taps <= count; i++) {
        unsigned sum = 0;
        for (int k = 0; k < taps; k++)
            sum += in[i + k];
        total += sum / taps;
    }
    return total;
}

__attribute__((noinline)) unsigned fenced(unsigned x)
{
    for (int i = 0; i < 2000; i++)
        __asm__ volatile("rol $3, %0" : "+r"(x));
    return x;
}

static int lacks_gain(const char *path)
{
    static char text[1 << 16];
    FILE *file = path ? fopen(path, "r") : NULL;
    text[file ? fread(text, 1, sizeof text - 1, file) : 0] = 0;
    return (file && fclose(file)) || (path && !strstr(text, "\"gain\""));
}

int main(int argc, char **argv)
{
    volatile int taps = 3;
    unsigned result = 0;
    for (size_t i = 0; i < sizeof row; i++)
        row[i] = i * i >> 3;
    for (int round = 0; round < atoi(argv[1]) || (round < 30000 && lacks_gain(argv[2])); round++)
        for (int i = 0; i < 100; i++)
            result = fenced(smooth(row, sizeof row, taps));
    printf("%u\n", result);
}
