// A small hot function's caller becomes the root, and inlines it from another module or a fat library.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %cc %stock -g -fPIC -shared -DSTEP=library_step %S/Inputs/step.c -o libstep.so
// RUN: %cc %stock -g -DSTEP=module_step %s %S/Inputs/step.c -L. -lstep -Wl,-rpath,%t -o prog
// RUN: %kept --function caller --guard 'divisor == 7' --inlined module_step --inlined library_step -- ./prog
//
// A function listed under `never` is not inlined either.
// RUN: (cat $AUTOJIT_CONFIG; echo 'never = library_*') > never.ini
// RUN: env AUTOJIT_CONFIG=never.ini %kept --function caller --inlined module_step --not-inlined library_step -- ./prog
#include "Inputs/drive.h"

u64 module_step(u64 x, u64 divisor), library_step(u64 x, u64 divisor);

NOINLINE u64 caller(u64 divisor)
{
    u64 x = 1;
    REPEAT (1000)
        x = library_step(module_step(x, divisor), divisor);
    return x;
}

int main(void)
{
    u64 calls = 0;
    UNTIL_GUARD("caller", "divisor == 7", (calls += 1000, caller(OPAQUE(7))));
    CHECK(module_step(0, 0) == calls && library_step(0, 0) == calls);
    show("other", caller(OPAQUE(8)));
}
