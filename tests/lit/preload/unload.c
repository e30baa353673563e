// Only a real unload counts, and it ends the sites: the same library at the same address is left alone.
// RUN: %subject -DLIBRARY -fPIC -shared %s -o %t.so
// RUN: %subject %s -o %t
// RUN: %play unload %t %t.so | FileCheck %s
// CHECK: 2 3 0
// CHECK: unloads 0, Success
// CHECK: unloads 1, Stale file handle
#include "subject.h"

#include <dlfcn.h>

#ifdef LIBRARY
HOT long hot_library(void)
{
    return done;
}
#else
static long call(void *library)
{
    autojit_wait();
    return ((long (*)(void))dlsym(library, "hot_library"))();
}

int main(int argc, char **argv)
{
    void *library = dlopen(argv[1], RTLD_NOW);
    long first = call(library);
    dlclose(dlopen(argv[1], RTLD_NOW));
    long second = call(library);
    dlclose(library);
    printf("%ld %ld %ld\n", first, second, call(dlopen(argv[1], RTLD_NOW)));
}
#endif
