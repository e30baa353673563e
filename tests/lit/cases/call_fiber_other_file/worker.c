#include <errno.h>

static _Thread_local long steps;

long *my_steps(void)
{
    return &steps;
}

int my_error(void)
{
    return errno;
}
