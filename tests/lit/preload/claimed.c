// A stub gives way when the program wants its place, while other threads run through it.
// clang-format off
// RUN: %subject -no-pie %s -o %t
// RUN: for how in sbrk brk numbered fixed noreplace; do \
// RUN:     setarch -R %play detour %t $how | grep -x 'patched 1, then 0, wrong 0' || exit 1; done
// clang-format on
#include "subject.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/* Its only site is punned, and lands 0x10c3cc00 bytes further on. */
extern const volatile uint8_t hot_bytes[];
long hot_punned(long);
__asm__(".text; .p2align 4; .type hot_punned, @function; hot_punned: hot_bytes: jmp 1f; .byte 0xcc, 0xc3, "
        "0x10, 0xc0;"
        "1: lea 1(%rdi), %rax; ret; .size hot_punned, . - hot_punned");

static _Atomic long wrong;

static void *run(void *unused)
{
    for (long x = 0; !done; x++)
        wrong += hot_punned(x) != x + 1;
    return unused;
}

int main(int argc, char **argv)
{
    enum { SIZE = 512 << 20 };
    pthread_t threads[4];
    autojit_wait();
    int patched = *hot_bytes == 0xe9;
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, run, NULL) == 0);
    usleep(20000);
    char *end = sbrk(0), *page = (char *)(((uintptr_t)end + (1 << 20)) & -4096);
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (strcmp(argv[1], "fixed") ? MAP_FIXED_NOREPLACE : MAP_FIXED);
    CHECK(!strcmp(argv[1], "sbrk")       ? sbrk(SIZE) == end
          : !strcmp(argv[1], "brk")      ? brk(end + SIZE) == 0
          : !strcmp(argv[1], "numbered") ? syscall(SYS_brk, end + SIZE) == (long)(end + SIZE)
                                         : mmap(page, SIZE, PROT_NONE, flags, -1, 0) == page);
    int still = *hot_bytes == 0xe9;
    done = 1;
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    printf("patched %d, then %d, wrong %ld\n", patched, still, wrong);
}
