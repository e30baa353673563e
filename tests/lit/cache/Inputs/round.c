// The hot function. Its callee comes from another file or library, and is a small part of the work.
#ifndef COUNT
#define COUNT 2048
#endif

unsigned reduce(unsigned value, unsigned divisor);

__attribute__((noinline)) static unsigned long hot_sum(unsigned seed, unsigned divisor)
{
    unsigned long sum = 0;
    for (unsigned i = 0; i < COUNT; i++) {
        unsigned value = seed + i * 2654435761u;
        sum += value / divisor / divisor % divisor;
    }
    for (unsigned i = 0; i < COUNT / 128; i++)
        sum += reduce((unsigned)sum, divisor);
    return sum;
}

unsigned long round_of(unsigned divisor)
{
    unsigned long sum = 0;
    for (unsigned i = 0; i < 200; i++)
        sum += hot_sum((unsigned)sum, divisor);
    return sum;
}
