/* 4,096 functions that share the time evenly, so that none is hot. argv: passes */
#include "../workloads/workload.h"

// clang-format off
#define TIMES_4(X, n) X(n##0) X(n##1) X(n##2) X(n##3)
#define TIMES_16(X, n) TIMES_4(X, n##0) TIMES_4(X, n##1) TIMES_4(X, n##2) TIMES_4(X, n##3)
#define TIMES_64(X, n) TIMES_16(X, n##0) TIMES_16(X, n##1) TIMES_16(X, n##2) TIMES_16(X, n##3)
#define TIMES_256(X, n) TIMES_64(X, n##0) TIMES_64(X, n##1) TIMES_64(X, n##2) TIMES_64(X, n##3)
#define TIMES_1024(X, n) TIMES_256(X, n##0) TIMES_256(X, n##1) TIMES_256(X, n##2) TIMES_256(X, n##3)
#define TIMES_4096(X) TIMES_1024(X, 1) TIMES_1024(X, 2) TIMES_1024(X, 3) TIMES_1024(X, 4)

#define DEFINE(n)                                              \
    KERNEL uint64_t stage_##n(uint64_t x, unsigned rounds)     \
    {                                                          \
        _Pragma("nounroll")                                    \
        for (unsigned i = 0; i < rounds; i++)                  \
            x = (x ^ x >> 29) * (2 * n + 1) + i;               \
        return x;                                              \
    }
#define ADDRESS(n) stage_##n,
// clang-format on

TIMES_4096(DEFINE)

int main(int argc, char **argv)
{
    static uint64_t (*const stages[])(uint64_t, unsigned) = {TIMES_4096(ADDRESS)};
    if (argc != 2)
        return 2;
    uint64_t x = 1;
    for (long pass = arg(argv, 1); pass > 0; pass--)
        for (size_t i = 0; i < sizeof stages / sizeof *stages; i++)
            x = stages[i](x, argc * 4);
    print_checksum(&x, sizeof x);
}
