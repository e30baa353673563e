#include "drive.h"

HOT u64 hot_divide(u64 divisor, u64 other)
{
    u64 x = 1;
    REPEAT (100)
        x = stir(stir(x, divisor), other);
    return x;
}

static u64 drive_sets(void)
{
    return hot_divide(OPAQUE(3), OPAQUE(10)) + hot_divide(OPAQUE(5), OPAQUE(10));
}

// `sets`, `phases`, or the two texts to wait for.
int main(int argc, char **argv)
{
    if (strcmp(argv[1], "sets") == 0) {
        UNTIL_GUARD("hot_divide", "divisor == 5", drive_sets());
    } else if (strcmp(argv[1], "phases") == 0) {
        UNTIL_GUARD("hot_divide", "divisor == 3", hot_divide(OPAQUE(3), OPAQUE(10)));
        UNTIL_GUARD("hot_divide", "divisor == 5", hot_divide(OPAQUE(5), OPAQUE(10)));
        UNTIL("hot_divide", "withdrawn_at_ms", "", hot_divide(OPAQUE(7), OPAQUE(10)));
    } else {
        UNTIL("hot_divide", argv[1], argv[argc - 1], hot_divide(OPAQUE(3), OPAQUE(10)));
    }
    for (u64 divisor = 1; divisor < 12; divisor++)
        show("other", hot_divide(divisor, OPAQUE(10)) + hot_divide(OPAQUE(3), divisor));
}
