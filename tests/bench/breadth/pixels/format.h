#pragma once
#include "../../workloads/workload.h"

/* Channels of `bits` bits each, packed from the low end of `bytes` bytes. */
struct format {
    int bytes, channels, bits;
};

uint32_t load_pixel(const struct format *format, const uint8_t *at);
uint8_t widen_channel(const struct format *format, uint32_t pixel, int channel);
