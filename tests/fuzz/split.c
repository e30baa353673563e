/* Any bytes as a `.llvmbc` section: each piece lies within them, after the one before. */
#include "lifter/binary/split.h"

#include <stdlib.h>

// NOLINTNEXTLINE(misc-use-internal-linkage)
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes rest = {data, size};
    struct piece piece;
    for (const uint8_t *start = data; split_next(&rest, &piece) == SPLIT_PIECE; start = rest.data) {
        const uint8_t *end = piece.bitcode.data + piece.bitcode.size;
        if (piece.bitcode.data < start || end != rest.data || rest.data + rest.size != data + size ||
            piece.strings.data <= piece.bitcode.data || piece.strings.data + piece.strings.size > end)
            abort();
    }
    return 0;
}
