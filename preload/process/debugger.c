#include "preload/process/debugger.h"

#include <stdatomic.h>

enum { NO_ACTION, REGISTER };

/* gdb looks for these two names in each file's symbol table. They are not exported, since a program with a
   JIT of its own would bind to them. */
// NOLINTBEGIN(misc-use-internal-linkage): the compiler may split or rename what is static
struct {
    uint32_t version, action;
    uint64_t relevant;
    _Atomic uint64_t first; /* written last by the keeper, once the entry is whole */
} __jit_debug_descriptor = {.version = 1};

__attribute__((noinline)) void __jit_debug_register_code(void)
{
    __asm__ volatile("" : : "r"(&__jit_debug_descriptor) : "memory");
}
// NOLINTEND(misc-use-internal-linkage)

uint64_t debugger_list(void)
{
    return (uint64_t)&__jit_debug_descriptor.first;
}

void debugger_poll(void)
{
    static _Atomic uint64_t told;
    static atomic_flag telling;
    if (__jit_debug_descriptor.first == told || atomic_flag_test_and_set(&telling))
        return;
    uint64_t newest = __jit_debug_descriptor.first;
    for (uint64_t entry = newest; entry != told; entry = ((struct debugger_entry *)entry)->next) {
        __jit_debug_descriptor.relevant = entry;
        __jit_debug_descriptor.action = REGISTER;
        __jit_debug_register_code();
    }
    __jit_debug_descriptor.action = NO_ACTION;
    told = newest;
    atomic_flag_clear(&telling);
}
