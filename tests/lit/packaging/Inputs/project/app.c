/* A hot function whose divisor is known only at run time. */
#include <stdio.h>
#include <stdlib.h>

#ifdef PARSE /* from a static library */
unsigned parse(const char *text);
#else
#define parse(text) strtoul(text, NULL, 10)
#endif

__attribute__((noinline)) unsigned digest(unsigned seed, unsigned divisor)
{
    unsigned sum = 0;
    for (unsigned i = 0; i < 4096; i++)
        sum += (seed + i) * 2654435761U % divisor;
    return sum;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    unsigned rounds = parse(argv[1]), divisor = parse(argv[2]), sum = 0;
    for (unsigned round = 0; round < rounds; round++)
        sum += digest(round, divisor);
    printf("%u\n", sum);
    return 0;
}
