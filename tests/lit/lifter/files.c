// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %cc %stock -shared -fPIC -DSTEP=1 %inputs/step.c -o libstep.so && cp libstep.so one.so
// RUN: %cc %stock -shared -fPIC -DSTEP=2 %inputs/step.c -o two.so
// RUN: %cc %stock %s -L. -lstep -Wl,-rpath,%t -o prog

// Saved bindings hold in a later run, at other addresses.
// RUN: AUTOJIT_SAVED=%t %recloned hot_walk ./prog | FileCheck %s --check-prefix=FRESH
// RUN: AUTOJIT_SAVED=%t %recloned hot_walk ./prog | FileCheck %s --check-prefix=REUSED
// FRESH: hot_walk took hot_step
// FRESH: hot_walk ran
// REUSED: hot_walk reused
// REUSED-NEXT: hot_walk ran

// They do not once the inlined call goes elsewhere, or its library has changed.
// RUN: LD_PRELOAD=%t/two.so LD_BIND_NOW=1 AUTOJIT_SAVED=%t %recloned hot_walk ./prog | FileCheck %s --check-prefix=STALE
// RUN: AUTOJIT_SAVED=%t %recloned hot_walk ./prog | FileCheck %s --check-prefix=STALE
// RUN: cp two.so libstep.so && AUTOJIT_SAVED=%t %recloned hot_walk ./prog | FileCheck %s --check-prefix=STALE
// STALE: hot_walk stale
// STALE: hot_walk ran

// Until the loader has chosen between two definitions, neither is offered.
// RUN: LD_PRELOAD=%t/one.so %recloned hot_walk ./prog | FileCheck %s --check-prefix=ALONE
// A library that has been replaced gives no IR; a deleted program still does.
// RUN: echo 'cp one.so libstep.so; cp two.so next.so; cp prog doomed' > prepare
// RUN: PREPARE='sh prepare' REPLACE=next.so LD_BIND_NOW=1 %recloned 'hot_*' ./prog | FileCheck %s --check-prefix=ALONE
// RUN: PREPARE='sh prepare' DELETE=doomed %recloned hot_walk ./doomed | FileCheck %s --check-prefix=FRESH
// ALONE-NOT: hot_step
// ALONE: hot_walk ran
// ALONE-NOT: hot_step
#include <stdio.h>

long hot_step(long x);

__attribute__((noinline)) long hot_walk(long count)
{
    long sum = 0;
    for (long i = 0; i < count; i++)
        sum += hot_step(i % 3);
    return sum;
}

int main(int argc, char **argv)
{
    printf("%ld\n", hot_walk(argc + 10));
}
