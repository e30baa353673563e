unsigned long adjust(unsigned long x)
{
    return x + 1;
}

unsigned long weight(unsigned long x)
{
    return x * 5;
}

unsigned long second(unsigned long x)
{
    return x ^ 77;
}
