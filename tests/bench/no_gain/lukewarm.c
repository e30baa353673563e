/* 4,096 functions that share the time evenly, so that none is hot. argv: passes */
#include "../workloads/workload.h"

#define TIMES_8(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define TIMES_64(X, n) \
    TIMES_8(X, n##0)   \
    TIMES_8(X, n##1)   \
    TIMES_8(X, n##2) TIMES_8(X, n##3) TIMES_8(X, n##4) TIMES_8(X, n##5) TIMES_8(X, n##6) TIMES_8(X, n##7)
#define TIMES_512(X, n)                                                                       \
    TIMES_64(X, n##0)                                                                         \
    TIMES_64(X, n##1)                                                                         \
    TIMES_64(X, n##2) TIMES_64(X, n##3) TIMES_64(X, n##4) TIMES_64(X, n##5) TIMES_64(X, n##6) \
        TIMES_64(X, n##7)
#define TIMES_4096(X) \
    TIMES_512(X, 10)  \
    TIMES_512(X, 11)  \
    TIMES_512(X, 12) TIMES_512(X, 13) TIMES_512(X, 14) TIMES_512(X, 15) TIMES_512(X, 16) TIMES_512(X, 17)

#define DEFINE(n)                                                                                      \
    KERNEL uint64_t stage_##n(uint64_t x, unsigned rounds)                                             \
    {                                                                                                  \
        _Pragma("nounroll") for (unsigned i = 0; i < rounds; i++) x = (x ^ x >> 29) * (2 * n + 1) + i; \
        return x;                                                                                      \
    }
#define ADDRESS(n) stage_##n,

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
