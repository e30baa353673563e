// Complex products run as lanes. Infinities and NaNs that come after the clone is live get the runtime's product.
// RUN: %cc %packed -g -DREAL=double %s -o %t && %kept --report %t.json --specialized hot_filter -- %t
// RUN: grep -q 'iterations run as lanes' %t.json
// RUN: %cc %stock -g -DREAL=float %s -o %t && %kept --report %t.json --specialized hot_filter -- %t
// RUN: grep -q 'iterations run as lanes' %t.json
#include "Inputs/drive.h"

#include <complex.h>
#include <math.h>

#ifndef REAL
#define REAL double
#endif

enum { LENGTH = 203, TAPS = 37 };
static REAL complex signal[LENGTH + TAPS], taps[TAPS], filtered[LENGTH];

HOT void hot_filter(REAL complex *out, const REAL complex *in, const REAL complex *weights, int length,
                    int width)
{
    for (int i = 0; i < length; i++) {
        REAL complex sum = 0;
        for (int k = 0; k < width; k++)
            sum += weights[k] * in[i + k];
        out[i] = sum;
    }
}

static u64 drive_filter(int length)
{
    hot_filter(filtered, signal, taps, length, (int)OPAQUE(TAPS));
    u64 sum = 0, bits;
    REPEAT (2 * length) {
        double part = ((REAL *)filtered)[i];
        memcpy(&bits, &part, sizeof bits);
        sum = sum * 31 + (isnan(part) ? 1 : bits) + (sum >> 40);
    }
    return sum;
}

int main(void)
{
    REPEAT (LENGTH + TAPS)
        signal[i] = taps[i % TAPS] = 1.0 / (i + 3) + I * 0.1 * (1 + i % 7);
    UNTIL_GUARD("hot_filter", "width == 37", drive_filter(LENGTH - (int)OPAQUE(0)));
    // Without the runtime, the first two would give NaN where an infinity is due.
    static const REAL odd[][2] = {{INFINITY, NAN}, {NAN, -INFINITY}, {NAN, NAN}, {INFINITY, INFINITY}};
    for (int at = 0; at < LENGTH; at += 7) {
        REAL complex usual = signal[at];
        memcpy(&signal[at], odd[at % 4], sizeof *signal);
        show("odd", drive_filter(LENGTH));
        signal[at] = usual;
    }
}
