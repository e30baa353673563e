// Two translation units have static functions and variables of the same names.
// Binding by name alone patches the wrong twin or gives a clone its twin's state.
// expect: specialized
#include "../case.h"

u64 left(u64 x, unsigned rounds), left_total(void);
u64 right(u64 x, unsigned rounds), right_total(void);

int main(void)
{
    u64 x = 1;
    REPEAT (WARM / 2)
        x = right(left(x, ROUNDS), ROUNDS);
    show("warm", x);
    REPEAT (TAIL / 2)
        x = right(left(x, ROUNDS + 1), ROUNDS);
    show("tail", x);
    show("left", left_total());
    show("right", right_total());
    return 0;
}
