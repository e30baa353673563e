/* A function so small that one more jump would show, called through a pointer that cannot be guarded. argv:
 * calls */
#include "../workloads/workload.h"

KERNEL uint64_t bump(uint64_t x, unsigned shift)
{
    return x + (x >> shift) + 0x12345678;
}

uint64_t (*volatile step)(uint64_t, unsigned) = bump;

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    uint64_t x = 1;
    for (long calls = arg(argv, 1); calls > 0; calls--)
        x = step(x, argc + 5);
    print_checksum(&x, sizeof x);
}
