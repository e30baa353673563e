// A large block that is freed in each step costs page faults. The report says what to set, and that helps.
// RUN: %cc %packed %s -o %t
// RUN: %autojit run --report %t 2>&1 | FileCheck %s
// RUN: env MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=2000000000 %autojit run --report %t 2>&1 | FileCheck %s --check-prefix=KEPT
// RUN: %autojit run --report %t small 2>&1 | FileCheck %s --check-prefix=SMALL
// CHECK: The kernel supplied {{[0-9]+}} MB of pages again
// CHECK: MALLOC_MMAP_MAX_=0
// KEPT: CPU time:
// KEPT-NOT: The kernel supplied
// SMALL: % of all that is within malloc and free
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

int main(int argc, char **argv)
{
    (void)argv;
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    size_t size = argc > 1 ? 5000 : 40 << 20;
    while (clock() < CLOCKS_PER_SEC / 2)
        for (int step = 0; step < (argc > 1 ? 10000 : 1); step++) {
            volatile char *block = malloc(size);
            for (size_t at = 0; at < size; at += 4096)
                for (size_t near = 0; near < 8; near++)
                    block[at + near] = 1;
            free((void *)block);
        }
}
