/* Forty functions share the time evenly, and each gains about 2x once its divisor is known. They are called
   through a table, so no caller can take them all in. argv: divisor passes */
#include "../workloads/workload.h"

enum { STEPS = 250 };

// clang-format off
#define TEN(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7) X(n##8) X(n##9)
#define FORTY(X) TEN(X, 1) TEN(X, 2) TEN(X, 3) TEN(X, 4)

#define DEFINE(n)                                                                 \
    KERNEL uint64_t stage_##n(uint64_t x, uint64_t divisor)                       \
    {                                                                             \
        for (int i = 0; i < STEPS; i++)                                           \
            x = (x + x / KNOWN(divisor, ARG1)) * (0x9e3779b97f4a7c15 + 2 * n) + i; \
        return x;                                                                 \
    }
#define ADDRESS(n) stage_##n,
// clang-format on

FORTY(DEFINE)

int main(int argc, char **argv)
{
    static uint64_t (*const volatile stages[])(uint64_t, uint64_t) = {FORTY(ADDRESS)};
    if (argc != 3)
        return 2;
    uint64_t x = 1, divisor = arg(argv, 1);
    for (long pass = arg(argv, 2); pass > 0; pass--)
        for (size_t i = 0; i < sizeof stages / sizeof *stages; i++)
            x = stages[i](x, divisor);
    print_checksum(&x, sizeof x);
}
