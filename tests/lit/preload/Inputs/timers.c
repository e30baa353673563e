#include <dlfcn.h>
#include <signal.h>
#include <time.h>

#ifdef OLD_DLSYM
void *dlsym(void *handle, const char *name)
{
    static const char *const versions[] = {"GLIBC_2.2.5", "GLIBC_2.3.2", "GLIBC_2.13", "GLIBC_2.14",
                                           "GLIBC_2.27",  "GLIBC_2.28",  "GLIBC_2.34", "GLIBC_2.11",
                                           "GLIBC_2.4",   "GLIBC_2.3.3"};
    void *found = NULL;
    for (size_t i = 0; i < sizeof versions / sizeof *versions && !found; i++)
        found = dlvsym(handle, name, versions[i]);
    return found;
}
#else
int old_create(clockid_t, struct sigevent *, int *), old_delete(int);
__asm__(".symver old_create, timer_create@GLIBC_2.2.5; .symver old_delete, timer_delete@GLIBC_2.2.5");

int main(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_NONE};
    int old[2] = {-1, -1};
    timer_t timer = (timer_t)-1;
    return old_create(CLOCK_MONOTONIC, &event, old) || old[1] != -1 || old_delete(*old) ||
           timer_create(CLOCK_MONOTONIC, &event, &timer) || (long)timer < 0 || timer_delete(timer);
}
#endif
