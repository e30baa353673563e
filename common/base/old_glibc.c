/* The static LLVM and libstdc++ of a newer system call this, which glibc has only from 2.36 on. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

uint32_t arc4random(void)
{
    uint32_t value;
    if (getentropy(&value, sizeof value))
        abort();
    return value;
}
