#include "preload/cuda/driver.h"

#include <dlfcn.h>

struct driver cu;

bool driver_open(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    bool has_all = library;
#define X(name, suffix, ...) has_all = has_all && (cu.name = dlsym(library, "cu" #name suffix));
    DRIVER_CALLS(X)
#undef X
    return has_all;
}
