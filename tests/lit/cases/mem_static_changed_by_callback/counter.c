static long count;

long counted(void)
{
    return count;
}

void count_one(void)
{
    count++;
}
