/* Compiled several times, so that files of one name have statics of one name. */
#define HOT __attribute__((noinline))

static long total = START;
static _Thread_local long calls;

static HOT long hot_twin(long x)
{
    for (long i = 0; i < x; i++)
        total = total * 3 + STEP;
    return total;
}

HOT long NAME(long x)
{
    total += calls += STEP;
    return hot_twin(x) + STEP;
}
