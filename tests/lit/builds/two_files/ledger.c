// Its static has the name of one in main.c.
static unsigned long total;

void record(unsigned long value)
{
    total = total * 31 + value;
}

unsigned long recorded(void)
{
    return total;
}
