// One allocated word serves this file as an int and another file as a float, each stored before it is read. Alias
// analysis by type holds within each file; across them it lets the last store of a loop land after the other type's.
// expect: specialized
// expect in unit: specialized
#include "../late.h"

void add_halves(float *total, const int *values, int count);
int rounded(const float *total);

HOT u64 hot_totals(int *mine, float *theirs, const int *values, int count, unsigned rounds)
{
    u64 x = 1;
    REPEAT (40) {
        add_halves(theirs, values + i, count);
        x = mix(x + rounded(theirs), rounds);
        *mine = i;
    }
    return x;
}

static u64 step(long ticket)
{
    static int values[64] = {3, 1, 4, 1, 5, 9, [39] = 2, 6, 5};
    char *words = malloc(256);
    int *mine = (int *)words;
    u64 x = hot_totals(mine, (float *)(words + (ticket < 0 ? 0 : 128)), values, OPAQUE(3), ROUNDS) + *mine;
    free(words);
    return x;
}

int main(void)
{
    early_then_late(step);
}
