#include "../case.h"

u64 visit(u64 x, unsigned rounds, long ticket, u64 (*visitor)(u64, long))
{
    return mix(visitor(mix(x, rounds), ticket), rounds);
}
