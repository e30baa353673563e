#include "common/base/options.h"

#include "common/base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define BOOLEANS "false|true|no|yes|off|on|0|1" /* the odd ones are true */

#define INITIAL(name, initial, ...) .name = (initial),
#define UNSET(...)
#define DEFAULTS {OPTIONS(INITIAL, INITIAL, INITIAL, UNSET)}
struct options options = DEFAULTS;

#define ROW(name, type, text, ...) {#name, text, type, offsetof(struct options, name), __VA_ARGS__},
#define FLAG(name, initial, help) ROW(name, OPTION_FLAG, help, initial, 0, 0, "false|true")
#define NUMBER(name, initial, least, most, help) ROW(name, OPTION_NUMBER, help, initial, least, most, NULL)
#define CHOICE(name, initial, words, help) ROW(name, OPTION_CHOICE, help, initial, 0, 0, words)
#define PATH(name, help) ROW(name, OPTION_PATH, help, 0, 0, 0, NULL)
const struct option_row option_rows[] = {OPTIONS(FLAG, NUMBER, CHOICE, PATH)};
const size_t option_count = COUNT_OF(option_rows);

#define KEY(name, ...) #name "|"
static const char all_fields[] = OPTIONS(KEY, KEY, KEY, KEY);

static char *respell(const char *name, char from, char to)
{
    char *copy = format("%s", name);
    for (char *at = copy; (at = strchr(at, from));)
        *at = to;
    return copy;
}

char *option_key(const struct option_row *row)
{
    return respell(row->field, '_', '-');
}

char *option_values(const struct option_row *row)
{
    if (row->kind == OPTION_NUMBER)
        return format("%u..%u", row->least, row->most);
    return format("%s", row->words ? row->words : "DIR");
}

char *option_default(const struct option_row *row)
{
    if (!row->words)
        return row->kind == OPTION_NUMBER ? format("%u", row->initial) : format("unset");
    const char *word = row->words;
    for (unsigned i = 0; i < row->initial; i++)
        word = strchr(word, '|') + 1;
    return format("%.*s", (int)strcspn(word, "|"), word);
}

void options_reset(void)
{
    options = (struct options)DEFAULTS;
}

const struct option_row *option_find(const char *key)
{
    char *field = respell(key, '-', '_');
    int index = word_index(field, all_fields);
    free(field);
    return index < 0 ? NULL : &option_rows[index];
}

static char *unknown_key(const char *key)
{
    char *keys = respell(all_fields, '_', '-'), *mistake = unknown_word("option", key, keys);
    free(keys);
    return mistake;
}

static char *set_number(const struct option_row *row, const char *key, const char *value, unsigned *field)
{
    char *end = NULL;
    unsigned long number = strtoul(value, &end, 10);
    if (!isdigit((uint8_t)*value) || *end || number < row->least || number > row->most)
        return format("%s takes a whole number from %u to %u, not '%s'", key, row->least, row->most, value);
    *field = number;
    return NULL;
}

static char *set_word(const struct option_row *row, const char *key, const char *value, void *field)
{
    const char *words = row->kind == OPTION_FLAG ? BOOLEANS : row->words;
    int index = word_index(value, words);
    if (index < 0) {
        char *nearest = nearest_word(value, words);
        char *mistake = format("%s takes %s, not '%s'; did you mean '%s'?", key, row->words, value, nearest);
        free(nearest);
        return mistake;
    }
    if (row->kind == OPTION_FLAG)
        *(bool *)field = index % 2;
    else
        *(unsigned *)field = index;
    return NULL;
}

char *option_set(const char *key, const char *value)
{
    const struct option_row *row = option_find(key);
    if (!row)
        return unknown_key(key);
    void *field = (char *)&options + row->offset;
    if (value && row->kind == OPTION_PATH) {
        *(const char **)field = *value ? format("%s", value) : NULL;
        return NULL;
    }
    if (!value || !*value) {
        char *values = option_values(row), *mistake = format("%s needs a value: %s=%s", key, key, values);
        free(values);
        return mistake;
    }
    return row->words ? set_word(row, key, value, field) : set_number(row, key, value, field);
}
