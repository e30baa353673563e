// The program lowers its own resource limits, gets hot, and then uses most of what is left.
// A careless library aborts on a failed call, raises SIGXFSZ or eats the program's allowance.
// expect: specialized
#include "case.h"
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

// Sets a soft limit and returns the previous one.
static rlim_t limit(int resource, rlim_t value)
{
    struct rlimit old;
    CHECK(getrlimit(resource, &old) == 0);
    CHECK(setrlimit(resource, &(struct rlimit){value, old.rlim_max}) == 0);
    return old.rlim_cur;
}

int main(void)
{
    limit(RLIMIT_AS, 256 << 20);
    limit(RLIMIT_NOFILE, 16);
    limit(RLIMIT_NPROC, 0);
    rlim_t file_size = limit(RLIMIT_FSIZE, 0);

    u64 x = work(1, WARM);
    void *block = mmap(NULL, 192 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int opened = 0;
    while (open("/dev/null", O_RDONLY) >= 0)
        opened++;
    REPEAT (TAIL)
        x = hot_mix(x, ROUNDS + 1);

    limit(RLIMIT_FSIZE, file_size); // Standard output may be a file.
    printf("mapped %d, opened %d\n", block != MAP_FAILED, opened);
    show("hash", x);
    return 0;
}
