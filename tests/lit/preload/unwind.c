// A sample's callers are found, through the arena too; so does the program's own unwinder.
// RUN: %subject %s -o %t
// RUN: %play unwind %t | FileCheck %s
// RUN: %subject -no-pie -fuse-ld=lld %s -o %t
// RUN: %play unwind %t | FileCheck %s
// CHECK: one more frame
// CHECK: frame spin
// CHECK-NEXT: frame hot_middle
// CHECK-NEXT: frame (arena)
// CHECK-NEXT: frame main
#include "subject.h"

#include <execinfo.h>

HOT int spin(void)
{
    void *frames[32];
    while (!done)
        continue;
    return backtrace(frames, 32);
}

HOT int hot_middle(void)
{
    return spin() + 1;
}

int main(void)
{
    done = 1;
    int depth = hot_middle();
    done = 0;
    autojit_wait();
    CHECK(hot_middle() == depth + 1);
    puts("one more frame");
}
