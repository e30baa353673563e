/* Gives pamscale a picture on its standard input, and prints a checksum of what it wrote. Usage: prog OPTIONS
 */
#define _GNU_SOURCE
#include "../driver.h"

#include <sys/mman.h>
#include <unistd.h>

enum { WIDTH = 3000, HEIGHT = 1700 };

/* A photograph-like sample: gradients, blocks with hard edges, and a little noise. */
static int sample(int x, int y, int channel)
{
    int wave = abs((x * (channel + 2) + y * 3) / 4 % 256 - 128);
    int block = (x / 61 * 7 + y / 47 * 13 + channel * 5) % 6 * 20;
    return wave + block + (int)(next() % 12);
}

static int result, terminal;

__attribute__((constructor)) static void before(void)
{
    static unsigned char row[3 * WIDTH];
    int picture = memfd_create("in", 0);
    dprintf(picture, "P6\n%d %d\n255\n", WIDTH, HEIGHT);
    for (int y = 0; y < HEIGHT; y++) {
        for (int i = 0; i < 3 * WIDTH; i++)
            row[i] = sample(i / 3, y, i % 3);
        if (write(picture, row, sizeof row) != sizeof row)
            exit(1);
    }
    lseek(picture, 0, SEEK_SET);
    dup2(picture, 0);
    terminal = dup(1);
    dup2(result = memfd_create("out", 0), 1);
}

__attribute__((destructor)) static void after(void)
{
    static char block[1 << 16];
    uint64_t sum = 0;
    fflush(NULL);
    lseek(result, 0, SEEK_SET);
    for (ssize_t size; (size = read(result, block, sizeof block)) > 0;)
        sum = fold(sum, block, size);
    dprintf(terminal, "%016llx\n", (unsigned long long)sum);
}
