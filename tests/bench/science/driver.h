/* Input and a running checksum for the scientific drivers. */
#pragma once
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint64_t state = 1, sum;

static double uniform(void)
{
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (state >> 11) * 0x1p-53;
}

static void fold(const double *x, size_t n)
{
    for (uint64_t word; n--; sum ^= sum >> 32) {
        memcpy(&word, x++, 8);
        sum = (sum ^ word) * 0x9e3779b97f4a7c15u;
    }
}
