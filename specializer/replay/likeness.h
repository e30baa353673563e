/* When two words of memory that differ still count as the same result. Pure. */
#pragma once
#include "common/base/base.h"

enum likeness {
    LIKE_EXACTLY,
    LIKE_NANS,     /* two NaNs may differ in their sign, which invented data can bring about */
    LIKE_ROUNDING, /* floats may also differ as much as another order of a sum explains */
};

/* About the aligned word at `offset` of two blocks of `size` bytes. Its neighbours give the scale of the
 * data. */
bool words_are_alike(enum likeness likeness, const uint8_t *expected, const uint8_t *found, size_t size,
                     size_t offset);
