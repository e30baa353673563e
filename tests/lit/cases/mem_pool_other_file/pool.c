#include <stdlib.h>

struct spare {
    struct spare *next;
};

static struct spare *spares;

void *pool_take(void)
{
    struct spare *block = spares;
    if (!block)
        return malloc(32);
    spares = block->next;
    return block;
}

void pool_give(void *block)
{
    *(struct spare *)block = (struct spare){spares};
    spares = block;
}
