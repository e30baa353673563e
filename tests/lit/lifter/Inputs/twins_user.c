#include <stdio.h>

long hot_a(long), hot_b(long), hot_c(long);

int main(void)
{
    for (long i = 1; i < 4; i++) {
        printf("%ld ", hot_a(i));
        printf("%ld ", hot_b(i));
        printf("%ld\n", hot_c(i));
    }
}
