#include "format.h"

uint32_t load_pixel(const struct format *format, const uint8_t *at)
{
    uint32_t pixel = 0;
    for (int i = 0; i < KNOWN(format->bytes, ARG1); i++)
        pixel |= (uint32_t)at[i] << 8 * i;
    return pixel;
}

uint8_t widen_channel(const struct format *format, uint32_t pixel, int channel)
{
    uint32_t bits = KNOWN(format->bits, ARG3), largest = (1u << bits) - 1;
    return (pixel >> channel * bits & largest) * 255 / largest;
}
