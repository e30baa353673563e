// A program that creates no threads stays single-threaded in libc's eyes. One pthread_create in
// the library clears the flag for good, and moves malloc, stdio and shared_ptr to their slow paths.
// expect: specialized
#include "case.h"
#include <sys/single_threaded.h>

int main(void)
{
    printf("single-threaded at start %d\n", __libc_single_threaded);
    u64 x = work(1, WARM);
    printf("single-threaded when hot %d\n", __libc_single_threaded);
    REPEAT (TAIL)
        x = hot_mix(x, ROUNDS + 1);
    printf("single-threaded at end %d\n", __libc_single_threaded);
    show("hash", x);
    return 0;
}
