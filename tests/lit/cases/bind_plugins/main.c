// Two libraries with the same names and layout are opened side by side, then take turns at one address.
// A careless clone binds to the other's data, or outlives its library.
// expect: specialized
#include "../case.h"

#include <dlfcn.h>

static void *open_and_use(const char *path, long calls)
{
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    CHECK(library);
    u64 (*hot)(u64, unsigned) = dlsym(library, "hot_plugin"), x = 1;
    REPEAT (calls)
        x = hot(x, ROUNDS);
    show(path, x + *(u64 *)dlsym(library, "total") + *(u64 *)dlsym(library, "calls"));
    return library;
}

int main(void)
{
    void *first = open_and_use("./3.so", TAIL), *second = open_and_use("./5.so", WARM / 2);
    CHECK(dlclose(first) == 0 && dlclose(second) == 0);
    REPEAT (12)
        CHECK(dlclose(open_and_use(i % 2 ? "./3.so" : "./5.so", TAIL >> i / 2)) == 0);
}
