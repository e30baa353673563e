// RUN: %cc %stock -shared -fPIC %s -o %t
// RUN: %lift %t variadic microsoft owns_data barrier jumps threaded returns_twice looks_back tail bare strict \
// RUN:     reassociates contracts fuses | FileCheck %s
// RUN: AUTOJIT_OPTIONS=fast-math=true %lift %t reassociates fuses | FileCheck %s --check-prefix=FAST
// FAST-COUNT-2: lifted
#include <setjmp.h>

// CHECK: declined variadic: {{.*}} (variable arguments)
int variadic(int x, ...)
{
    return x;
}

// CHECK: declined microsoft: {{.*}} (a special calling convention)
__attribute__((ms_abi)) int microsoft(int x)
{
    return x;
}

// CHECK: declined owns_data: {{.*}} (inline assembly)
void owns_data(void)
{
    __asm__ volatile("nop; .pushsection .data; .quad 0; .popsection");
}

// CHECK: lifted barrier
void barrier(int x)
{
    __asm__ volatile("" : "+r"(x)::"memory");
    __asm__ volatile("rep; nop\n\tpause");
}

// CHECK: declined jumps: {{.*}} (asm goto)
int jumps(void)
{
    __asm__ goto("" ::: : out);
    return 0;
out:
    return 1;
}

// CHECK: declined threaded: {{.*}} (computed goto through a variable)
int threaded(void **next)
{
    next[1] = &&one, next[2] = &&two;
    goto **next;
one:
    return 1;
two:
    return 2;
}

// CHECK: declined returns_twice: {{.*}} (_setjmp, which returns twice)
int returns_twice(jmp_buf buffer)
{
    return setjmp(buffer) ? 1 : 2;
}

// CHECK: declined looks_back: {{.*}} (llvm.returnaddress{{.*}})
void *looks_back(void)
{
    return __builtin_return_address(0);
}

// CHECK: declined tail: {{.*}} (musttail)
int elsewhere(int);
int tail(int x)
{
    __attribute__((musttail)) return elsewhere(x);
}

// CHECK: declined bare: {{.*}} (naked)
__attribute__((naked)) void bare(void)
{
    __asm__("nop");
}

// CHECK: declined strict: it depends on the floating-point environment
double strict(double x)
{
#pragma STDC FENV_ACCESS ON
    return x / 3;
}

// CHECK: declined reassociates: fast-math
double reassociates(double x, double y)
{
#pragma clang fp reassociate(on)
    return x + y + 1;
}

// Without FMA instructions, the original has contracted nothing.
// CHECK: lifted contracts
double contracts(double x, double y)
{
#pragma clang fp contract(fast)
    return x * y + 1;
}

// CHECK: declined fuses: fast-math
__attribute__((target("fma"))) double fuses(double x, double y)
{
#pragma clang fp contract(fast)
    return x * y + 1;
}
