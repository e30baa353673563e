/* A library with a JIT of its own, whose descriptor must stay its own. */
#include <stdlib.h>

struct {
    unsigned version, action;
    void *relevant, *first;
} __jit_debug_descriptor = {.version = 1}, *own_descriptor = &__jit_debug_descriptor;

static int calls;

__attribute__((noinline)) void __jit_debug_register_code(void)
{
    calls++;
}

__attribute__((constructor)) static void check_binding(void)
{
    __jit_debug_register_code();
    if (calls != 1)
        abort();
}
