// Sites of each kind are patched and unpatched 25,000 times under 8 running threads.
// RUN: %subject %s -o %t
// RUN: %play toggle %t | FileCheck %s
// CHECK: wrong 0, writable and executable 0
// CHECK: opened 4 of 4
// CHECK: toggled 25000, arrivals some
#include "subject.h"

#include <pthread.h>

uint64_t hot_long(uint64_t), hot_pushes(uint64_t), hot_frame(uint64_t), hot_relative(uint64_t);
const uint64_t seven = 7;

#define FUNCTION(name, body)                                                               \
    __asm__(".text; .p2align 4; .globl " name "; .type " name ", @function;" name ":" body \
            "; ret; .size " name ", . - " name)
FUNCTION("hot_long", "nopl 8(%rax, %rax); lea 7(%rdi), %rax");
FUNCTION("hot_pushes", "push %rbp; push %r15; push %rbx; sub $24, %rsp; lea 7(%rdi), %rax; add $24, %rsp;"
                       "pop %rbx; pop %r15; pop %rbp");
FUNCTION("hot_frame", "endbr64; push %rbp; mov %rsp, %rbp; sub $4096, %rsp; lea 7(%rdi), %rax; leave");
FUNCTION("hot_relative", "mov seven(%rip), %rax; add %rdi, %rax");

static _Atomic long wrong;

static void *run(void *unused)
{
    for (uint64_t x = 0; !done; x++) {
        if (hot_long(hot_pushes(hot_frame(hot_relative(x)))) != x + 28)
            wrong++;
        /* Leaves the patcher some time. At a low priority, a thread would starve in a page fault, and hold the
           lock that the patcher needs. Threads that wake also preempt each other, at any instruction. */
        if (x % 4096 == 0)
            usleep(200);
    }
    return unused;
}

int main(void)
{
    pthread_t threads[8];
    int both = 0;
    autojit_wait();
    for (int i = 0; i < 8; i++)
        CHECK(pthread_create(&threads[i], NULL, run, NULL) == 0);
    for (; !done; usleep(5000))
        both += count_mappings(" rwx");
    for (int i = 0; i < 8; i++)
        pthread_join(threads[i], NULL);
    printf("wrong %ld, writable and executable %d\n", wrong, both);
}
