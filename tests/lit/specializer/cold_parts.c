// A large function of which the run uses little. The rest is compiled apart, and still works when it is needed.
// RUN: %cc %packed %s -o %t && rm -rf %t.dump
// RUN: %same --options trial=false,tune=false,unit=off,dump=%t.dump --specialized hot_models -- %t
// RUN: grep -q '^define.*hot_models.autojit.cold' %t.dump/hot_models*.ll
#include "Inputs/drive.h"

enum { LENGTH = 300, MODELS = 16 };
static double cells[LENGTH + 32];
static unsigned char kinds[4];

#define TERM(k, n) (x = x * (0.01 * (k) + 0.02 * (n)) + data[i + (n)] / ((k) + (n) + 1))
#define TERMS(k, n) TERM(k, n), TERM(k, (n) + 1), TERM(k, (n) + 2), TERM(k, (n) + 3), TERM(k, (n) + 4)
#define MODEL(k)                                                                         \
    case k:                                                                              \
        for (int i = 0; i < length; i++)                                                 \
            TERMS(k, 0), TERMS(k, 5), TERMS(k, 10), TERMS(k, 15), TERMS(k, 20), steps++; \
        if (length == (k))                                                               \
            return steps;                                                                \
        break;
#define FOUR_MODELS(k) MODEL(k) MODEL((k) + 1) MODEL((k) + 2) MODEL((k) + 3)

HOT u64 hot_models(const double *data, int parts, int length)
{
    double x = 1;
    u64 steps = 0;
    for (int part = 0; part < parts; part++)
        switch (kinds[part]) {
            FOUR_MODELS(0)
            FOUR_MODELS(4)
            FOUR_MODELS(8)
            FOUR_MODELS(12)
        default:
            abort();
        }
    return steps + (u64)(x * 0x1p40);
}

int main(void)
{
    REPEAT (LENGTH + 32)
        cells[i] = 1.0 / (i + 2);
    UNTIL_GUARD("hot_models", "", hot_models(cells, (int)OPAQUE(4), (int)OPAQUE(LENGTH)));
    REPEAT (2 * MODELS) {
        kinds[i % 4] = i % MODELS;
        show("model", hot_models(cells, (int)OPAQUE(4), i < MODELS ? LENGTH : (int)i - MODELS));
    }
}
