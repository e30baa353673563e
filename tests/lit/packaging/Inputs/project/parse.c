#include <stdlib.h>

unsigned parse(const char *text)
{
    return strtoul(text, NULL, 10);
}
