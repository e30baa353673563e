#ifndef BIAS
#define BIAS 1
#endif

unsigned reduce(unsigned value, unsigned divisor)
{
    return value / divisor % divisor + BIAS;
}
