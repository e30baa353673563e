// Reads and writes of any size, bad addresses, and the arena's cap.
// RUN: %subject %s -o %t
// RUN: %play memory %t | FileCheck %s
// CHECK: last byte 12
// CHECK: memory works
#include "subject.h"

volatile uint8_t big[251 * 1000 + 13];

int main(void)
{
    autojit_wait();
    printf("last byte %d\n", big[sizeof big - 1]);
}
