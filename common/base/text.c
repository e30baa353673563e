#include "common/base/text.h"

#include "common/base/base.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { LONGEST_WORD = 64 };

#define FOR_WORDS(word, length, words)                                    \
    for (const char *word = (words); ((length) = strcspn(word, "|")) > 0; \
         word += (length) + (word[length] != 0))

/* Two swapped letters count as one edit. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    uint8_t edits[LONGEST_WORD + 1][LONGEST_WORD + 1];
    a_length = MIN(a_length, LONGEST_WORD);
    b_length = MIN(b_length, LONGEST_WORD);
    for (size_t i = 0; i <= a_length; i++)
        for (size_t j = 0; j <= b_length; j++) {
            if (!i || !j) {
                edits[i][j] = i + j;
                continue;
            }
            int best = MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
            best = MIN(best, edits[i - 1][j - 1] + (tolower((uint8_t)a[i - 1]) != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = best;
        }
    return edits[a_length][b_length];
}

char *nearest_word(const char *word, const char *words)
{
    const char *nearest = words;
    size_t length = 0, fewest = SIZE_MAX;
    FOR_WORDS(candidate, length, words)
    {
        size_t edits = edit_distance(word, strlen(word), candidate, length);
        if (strlen(word) > 2 && memmem(candidate, length, word, strlen(word)))
            edits = MIN(edits, 2); /* an abbreviation */
        if (edits < fewest) {
            fewest = edits;
            nearest = candidate;
        }
    }
    return format("%.*s", (int)strcspn(nearest, "|"), nearest);
}

char *unknown_word(const char *what, const char *word, const char *words)
{
    char *nearest = nearest_word(word, words);
    char *mistake = format("unknown %s '%s'; did you mean '%s'?", what, word, nearest);
    free(nearest);
    return mistake;
}

int word_index(const char *word, const char *words)
{
    int index = 0;
    size_t length = 0;
    FOR_WORDS(candidate, length, words)
    {
        if (strlen(word) == length && strncasecmp(word, candidate, length) == 0)
            return index;
        index++;
    }
    return -1;
}

/* The bytes of the C0 or C1 control, line separator or change of writing direction at `at`, else 0. */
static int control_size(const uint8_t *at)
{
    if (at[0] < ' ' || at[0] == 0x7f)
        return 1;
    if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0)
        return 2;
    bool turns = at[0] == 0xe2 && ((at[1] == 0x80 && at[2] >= 0xa8 && at[2] <= 0xae) ||
                                   (at[1] == 0x81 && at[2] >= 0xa6 && at[2] <= 0xa9));
    return turns ? 3 : 0;
}

char *printable(const char *text)
{
    char *copy = allocate(strlen(text) + 1, 4), *end = copy;
    int escapes = 0;
    for (const uint8_t *at = (const uint8_t *)text; *at; at++) {
        escapes = escapes > 1 ? escapes - 1 : control_size(at);
        if (escapes)
            end += sprintf(end, "\\x%02x", *at);
        else
            *end++ = (char)*at;
    }
    return copy;
}

char *unwrap(char *text)
{
    while (isspace((uint8_t)*text))
        text++;
    char *end = text + strlen(text);
    while (end > text && isspace((uint8_t)end[-1]))
        end--;
    if (end - text >= 2 && strchr("\"'", *text) && end[-1] == *text) {
        text++;
        end--;
    }
    *end = 0;
    return text;
}

void complain(const char *pattern, ...)
{
    char text[2 * PAGE];
    va_list arguments;
    va_start(arguments, pattern);
    (void)vsnprintf(text, sizeof text, pattern, arguments);
    va_end(arguments);
    char *line = printable(text);
    dprintf(STDERR_FILENO, "autojit: %s\n", line);
    free(line);
}
