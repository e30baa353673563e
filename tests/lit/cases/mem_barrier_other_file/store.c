static long level;

long get_level(void)
{
    return level;
}
void set_level(long value)
{
    level = value;
}
