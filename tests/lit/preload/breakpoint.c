// A function with a breakpoint is declined, or when debugging gets a site clear of it.
// RUN: %subject %s -o %t
// RUN: %play detour %t | FileCheck %s --check-prefix=DECLINED
// RUN: env AUTOJIT_DEBUG=1 %play detour %t | FileCheck %s
// DECLINED: refused hot_marked: debug is off
// CHECK: first kept 1, second patched 1
#include "subject.h"

#include <fcntl.h>

extern volatile uint8_t hot_marked[];
__asm__(".text; .p2align 4; .type hot_marked, @function; hot_marked: nopl 8(%rax, %rax); nopl 8(%rax, %rax);"
        "ret; .size hot_marked, . - hot_marked; .p2align 12");

__attribute__((aligned(4096))) int main(void)
{
    int memory = open("/proc/self/mem", O_WRONLY); /* as a debugger writes */
    CHECK(pwrite(memory, "\xcc", 1, (off_t)hot_marked) == 1);
    autojit_wait();
    printf("first kept %d, second patched %d\n", hot_marked[0] == 0xcc, hot_marked[5] == 0xe9);
}
