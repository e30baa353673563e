#include "lifter/split.h"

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

/* Gives a piece of size 0 if there is no whole module at `start`. */
static struct piece piece_at(struct bytes section, size_t start)
{
    struct piece piece = {{section.data + start, 0}, {0}};
    if (section.size - start < WORD || memcmp(section.data + start, "BC\xc0\xde", WORD) != 0)
        return piece;
    size_t at = start + WORD, module_count = 0;
    /* Neither padding nor the next module's magic word looks like a block. */
    while (section.size - at >= BLOCK_HEADER && section.data[at] % (1 << ABBREVIATION_BITS) == ENTER_BLOCK) {
        uint8_t kind = word_at(section, at) >> ABBREVIATION_BITS;
        size_t size = (size_t)word_at(section, at + WORD) * WORD;
        at += BLOCK_HEADER;
        if (size > section.size - at)
            return piece;
        module_count += kind == MODULE_BLOCK;
        if (kind == STRING_TABLE_BLOCK)
            piece.strings = (struct bytes){section.data + at, size};
        at += size;
    }
    if (module_count == 1 && piece.strings.data)
        piece.bitcode.size = at - start;
    return piece;
}

bool split_modules(struct bytes section, struct pieces *pieces)
{
    for (size_t at = 0; at < section.size;) {
        if (!section.data[at]) {
            at++;
            continue;
        }
        struct piece piece = piece_at(section, at);
        if (!piece.bitcode.size)
            return false;
        LIST_ADD(pieces->list, piece);
        at += piece.bitcode.size;
    }
    return true;
}
