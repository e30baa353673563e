// open() returns the lowest free descriptor, which programs rely on to reopen standard input.
// A library that holds low descriptors, even briefly from another thread, shifts the numbers.
// expect: specialized
#include "case.h"
#include <fcntl.h>
#include <unistd.h>

enum { SLICES = 20000 };

// Counts how often open() returns something other than the expected descriptor.
static int surprises(u64 *x, long calls, int expected)
{
    int count = 0;
    REPEAT (SLICES) {
        *x = work(*x, calls / SLICES);
        int descriptor = open("/dev/null", O_RDONLY);
        count += descriptor != expected;
        close(descriptor);
    }
    return count;
}

int main(void)
{
    u64 x = 1;
    int first = open("/dev/null", O_RDONLY);
    CHECK(first >= 0 && close(first) == 0);
    printf("first %d, surprises %d\n", first, surprises(&x, WARM, first));

    close(STDIN_FILENO);
    printf("surprises with standard input closed %d\n", surprises(&x, TAIL, STDIN_FILENO));
    REPEAT (20)
        printf("%d ", open("/dev/null", O_RDONLY));
    show("hash", x);
    return 0;
}
