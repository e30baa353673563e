// The executable overrides a function and a variable of a library, but not its hidden function.
// A careless clone inlines the overridden bodies, or binds the hidden name to the executable.
// expect: specialized
#include "../case.h"

u64 hot_library(u64 x, unsigned rounds);

u64 bias = 1000;

u64 overridden(u64 x)
{
    return x + 2000;
}

u64 hidden(u64 x)
{
    return x + 3000;
}

int main(void)
{
    u64 x = 1;
    REPEAT (WARM)
        x = hot_library(x, ROUNDS);
    show("warm", x);
    bias++;
    REPEAT (TAIL)
        x = hot_library(x, ROUNDS);
    show("tail", x);
    return 0;
}
