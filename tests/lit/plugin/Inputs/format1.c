int printf(const char *, ...);
_Thread_local unsigned factor = 2654435761U;

__attribute__((noinline)) unsigned digest(unsigned seed, unsigned divisor)
{
    unsigned sum = 0;
    for (unsigned i = 0; i < 4096; i++)
        sum += (seed + i) * factor % divisor;
    return sum;
}

int main(int argc, char **argv)
{
    unsigned sum = 0;
    for (unsigned round = 0; round < 200000; round++)
        sum += digest(round, 6 + argc);
    printf("%u\n", sum);
}
