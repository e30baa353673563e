// The body of a weak function is offered only if it is the one that the linker took.
// RUN: %cc %stock -c %s -o %t.weak.o
// RUN: %cc %t.weak.o -o %t && %lift %t caller | FileCheck %s --check-prefix=OWN
// RUN: %cc %stock -DRIVAL= -c %s -o %t.rival.o
// RUN: %cc %t.weak.o %t.rival.o -o %t && %lift %t caller | FileCheck %s --check-prefix=RIVAL
// RUN: %cc -O2 -DRIVAL= -c %s -o %t.rival.o
// RUN: %cc %t.weak.o %t.rival.o -o %t && %lift %t caller | FileCheck %s --check-prefix=NONE
// RUN: %cc -O2 -DRIVAL='__attribute__((weak))' -c %s -o %t.rival.o
// RUN: %cc %t.rival.o %t.weak.o -o %t && %lift %t caller | FileCheck %s --check-prefix=NONE

// OWN: @choice.body
// OWN-NEXT: ret i32 1111
// RIVAL: @choice.body
// RIVAL-NEXT: ret i32 2222
// NONE: lifted caller
// NONE-NOT: choice.body

#ifdef RIVAL
RIVAL int choice(void)
{
    return 2222;
}
#else
__attribute__((weak)) int choice(void)
{
    return 1111;
}

int caller(void)
{
    return choice() + 1;
}

int main(void)
{
    return 0;
}
#endif
