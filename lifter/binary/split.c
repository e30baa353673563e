#include "lifter/binary/split.h"

#include <string.h>

/* A module is the magic word and then blocks. A block has a word with its kind, then its length in words. */
enum { WORD = 4, BLOCK_HEADER = 2 * WORD, ABBREVIATION_BITS = 2, ENTER_BLOCK = 1 };
enum { MODULE_BLOCK = 8, STRING_TABLE_BLOCK = 23 };

static uint32_t word_at(struct bytes section, size_t offset)
{
    uint32_t word;
    memcpy(&word, section.data + offset, sizeof word);
    return word;
}

enum split split_next(struct bytes *rest, struct piece *piece)
{
    while (rest->size && !*rest->data)
        *rest = (struct bytes){rest->data + 1, rest->size - 1};
    if (!rest->size)
        return SPLIT_END;
    if (rest->size < WORD || memcmp(rest->data, "BC\xc0\xde", WORD) != 0)
        return SPLIT_CORRUPT;
    struct bytes strings = {0};
    size_t at = WORD, module_count = 0;
    /* Neither padding nor the next module's magic word looks like a block. */
    while (rest->size - at >= BLOCK_HEADER && rest->data[at] % (1 << ABBREVIATION_BITS) == ENTER_BLOCK) {
        uint8_t kind = word_at(*rest, at) >> ABBREVIATION_BITS;
        size_t size = (size_t)word_at(*rest, at + WORD) * WORD;
        at += BLOCK_HEADER;
        if (size > rest->size - at)
            return SPLIT_CORRUPT;
        module_count += kind == MODULE_BLOCK;
        if (kind == STRING_TABLE_BLOCK)
            strings = (struct bytes){rest->data + at, size};
        at += size;
    }
    if (module_count != 1 || !strings.data)
        return SPLIT_CORRUPT;
    *piece = (struct piece){{rest->data, at}, strings};
    *rest = (struct bytes){rest->data + at, rest->size - at};
    return SPLIT_PIECE;
}
