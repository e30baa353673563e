// A held thread stands still and keeps errno; one that nobody releases goes on by itself.
// RUN: %subject -I%root %s -o %t
// RUN: %play hold %t | FileCheck %s --implicit-check-not=failed
// CHECK: errno kept
// CHECK: held in main, moved 0, mxcsr 1f80, x87 37f
#include "common/protocol/channel.h"
#include "subject.h"

#include <errno.h>

struct hold *volatile hold;
void (*volatile hold_function)(struct hold *);
volatile uint64_t calls;

int main(void)
{
    autojit_wait();
    errno = EDOM;
    for (; !done; calls++)
        if (__sync_bool_compare_and_swap(&hold->state, HOLD_ARMED, HOLD_CLAIMED))
            hold_function(hold);
    CHECK(*(volatile int *)&errno == EDOM);
    puts("errno kept");
}
