#include "../case.h"

u64 strict_step(u64 x, unsigned rounds, long ticket, void (*on_error)()) noexcept
{
    if (ticket < 0)
        on_error();
    return mix(x, rounds);
}
