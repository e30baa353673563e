/* Calls every function of every module that it is linked with, again and again. argv: passes */
#include "../workloads/workload.h"

typedef void module(long *values, long count);

static module *modules[1024];
static size_t module_count;

// NOLINTNEXTLINE(misc-use-internal-linkage)
void enlist(module *added)
{
    modules[module_count++] = added;
}

int main(int argc, char **argv)
{
    static long values[64];
    if (argc != 2)
        return 2;
    for (long pass = arg(argv, 1); pass > 0; pass--)
        for (size_t i = 0; i < module_count; i++)
            modules[i](values, 16 + pass % 32);
    print_checksum(values, sizeof values);
}
