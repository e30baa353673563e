#include "common/base/config.h"

#include "common/base/demangle.h"
#include "common/base/files.h"
#include "common/base/options.h"
#include "common/base/pattern.h"
#include "common/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FILE_MB = 16, MAX_POSITION = 255 };

#define SECTIONS "functions|options"
#define RULES "hot|never"
#define BOM "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0" /* as text that is pasted from a page has it */
enum { SECTION_FUNCTIONS, SECTION_OPTIONS };
enum { RULE_HOT, RULE_NEVER };

static char *config_path;
static LIST(struct hot_rule) hot_rules;
static LIST(struct pattern) hot_patterns, never_patterns;

struct reading {
    const char *rest;
    unsigned line, section_line;
    char *mistake;
};

/* The word "on", unless it is part of a C++ name, where a bracket closes after it. */
static char *find_on(char *value)
{
    char *tail = value;
    for (char *at = value; *at; at++)
        if (*at == ')' || (*at == '>' && at > value && at[-1] != '-'))
            tail = at;
    for (char *at = tail; (at = strcasestr(at, "on")); at++)
        if (at > value && isblank((uint8_t)at[-1]) && (!at[2] || isblank((uint8_t)at[2])))
            return at;
    return NULL;
}

static bool is_argument(const char *word)
{
    char *end = NULL;
    unsigned long position = strtoul(word, &end, 10);
    if (isdigit((uint8_t)*word))
        return !*end && position >= 1 && position <= MAX_POSITION;
    while (isalnum((uint8_t)*word) || *word == '_' || *word == '$' || (uint8_t)*word >= 0x80)
        word++;
    return !*word;
}

static char *add_arguments(struct hot_rule *rule, char *list)
{
    for (char *word = NULL; (word = strsep(&list, ", \t"));) {
        if (!is_argument(word))
            return format("'%s' is neither an argument's name nor a position from 1", word);
        if (*word)
            LIST_ADD(rule->arguments, format("%s", word));
    }
    return rule->arguments.count ? NULL : format("'on' needs arguments, by name or by position from 1");
}

/* Only C++'s brackets and operators bring spaces and commas into a name. */
static char *check_name(const char *name)
{
    const char *gap = strpbrk(name, ", \t");
    if (!*name)
        return format("a function's name is missing after '='");
    if (*name == '"' || *name == '\'')
        return format("the quote before '%s' is not closed ahead of the line's end or its comment", name + 1);
    if (!gap || strpbrk(name, "(<>)\\") || strstr(name, "operator") || strstr(name, REGION_NOTE))
        return NULL;
    if (gap[strspn(gap, " \t")] == ',')
        return format("'%s' lists several functions; give each a line of its own", name);
    gap += strspn(gap, " \t");
    return format("unexpected '%.*s' after a function's name; did you mean 'on'?", (int)strcspn(gap, ", \t"),
                  gap);
}

static char *add_rule(int kind, char *value, unsigned line)
{
    struct hot_rule rule = {.line = line};
    char *on = find_on(value);
    if (on && kind == RULE_NEVER)
        return format("'never' takes no arguments; did you mean 'hot'?");
    if (on)
        *on = 0;
    const char *name = unwrap(value);
    char *mistake = check_name(name);
    if (!mistake && on)
        mistake = add_arguments(&rule, on + strlen("on"));
    if (mistake) {
        FOR_LIST (argument, rule.arguments)
            free(*argument);
        free((void *)rule.arguments.items);
        return mistake;
    }
    struct pattern pattern = pattern_compile(name);
    rule.pattern = pattern.text;
    if (kind == RULE_NEVER) {
        LIST_ADD(never_patterns, pattern);
    } else {
        LIST_ADD(hot_patterns, pattern);
        LIST_ADD(hot_rules, rule);
    }
    return NULL;
}

static char *apply(struct reading *reading, const char *heading, const char *key, char *value)
{
    int section = word_index(heading, SECTIONS), rule = word_index(key, RULES);
    if (section < 0 && reading->section_line) {
        reading->line = reading->section_line;
        return unknown_word("section", heading, SECTIONS);
    }
    if (rule >= 0 && section != SECTION_FUNCTIONS)
        return format("'%s' belongs under [functions]", key);
    if (option_find(key) && section != SECTION_OPTIONS)
        return format("'%s' belongs under [options]", key);
    if (section == SECTION_OPTIONS)
        return option_set(key, value);
    if (section < 0)
        return format("'%.80s' stands before any section; begin with [functions] or [options]", key);
    if (!value)
        return format("'=' is missing in '%s'; write 'hot = NAME' or 'never = NAME'", key);
    return rule < 0 ? unknown_word("key", key, RULES) : add_rule(rule, value, reading->line);
}

static int take_pair(void *context, const char *section, const char *key, const char *value)
{
    struct reading *reading = context;
    char *heading = format("%s", section), *copy = value ? format("%s", value) : NULL;
    reading->mistake = apply(reading, unwrap(heading), key, copy ? unwrap(copy) : NULL);
    free(heading);
    free(copy);
    return !reading->mistake;
}

/* inih tells its handler no line numbers, and passes over whatever follows a section's name. */
static char *next_line(char *line, int capacity, void *context)
{
    struct reading *reading = context;
    if (!*reading->rest || reading->mistake)
        return NULL;
    size_t length = strcspn(reading->rest, "\r\n");
    (void)snprintf(line, capacity, "%.*s", (int)length, reading->rest);
    reading->rest += length;
    reading->rest += *reading->rest == '\r';
    reading->rest += *reading->rest == '\n';
    reading->line++;
    for (char *at = line; (at = strstr(at, NO_BREAK_SPACE));)
        memset(at, ' ', strlen(NO_BREAK_SPACE));
    if (line[strspn(line, " \t")] != '[')
        return line;
    reading->section_line = reading->line;
    const char *close = strchr(line, ']');
    if (close && strchr(";#", close[1 + strspn(close + 1, " \t")]))
        return line;
    reading->mistake = format("a section's line is [functions] or [options], not '%.80s'", line);
    return NULL;
}

static bool parse(const char *text, size_t size)
{
    struct reading reading = {.rest = text + (strncmp(text, BOM, strlen(BOM)) ? 0 : strlen(BOM))};
    if (strlen(text) != size) {
        complain("%s:1: the file is UTF-16 or not text; save it as UTF-8", config_path);
        return false;
    }
    ini_use_stack = ini_allow_multiline = false;
    ini_allow_no_value = ini_stop_on_first_error = true;
    ini_max_line = ini_initial_alloc = (int)size + 3;
    ini_inline_comment_prefixes = ini_start_comment_prefixes;
    if (ini_parse_stream(next_line, &reading, take_pair, &reading) == 0 && !reading.mistake)
        return true;
    complain("%s:%u: %s", config_path, reading.line,
             reading.mistake ? reading.mistake : "expected [section] or key = value");
    free(reading.mistake);
    return false;
}

static bool load_file(const char *path)
{
    free(config_path);
    config_path = format("%s", path);
    char *text = NULL;
    size_t size = 0;
    int result = file_load(path, (size_t)MAX_FILE_MB << 20, &text, &size);
    if (result == -EFBIG)
        complain("%s: a config file holds at most %d MB", path, MAX_FILE_MB);
    else if (result)
        complain("%s: cannot read the config file: %s", path, strerror(-result));
    bool parsed = text && parse(text, size);
    free(text);
    return parsed;
}

static bool load_overrides(const char *overrides)
{
    char *copy = format("%s", overrides), *mistake = NULL;
    for (char *rest = copy, *value = NULL; !mistake && (value = strsep(&rest, ","));) {
        const char *key = unwrap(strsep(&value, "="));
        if (*key || value)
            mistake = option_set(key, value ? unwrap(value) : NULL);
    }
    bool loaded = !mistake;
    if (mistake)
        complain("AUTOJIT_OPTIONS: %s", mistake);
    free(mistake);
    free(copy);
    return loaded;
}

bool config_load(const char *path, const char *overrides)
{
    options_reset();
    hot_rules.count = hot_patterns.count = never_patterns.count = 0;
    return (!path || !*path || load_file(path)) && (!overrides || load_overrides(overrides));
}

struct hot_rule *config_hot(const char *symbol)
{
    struct spellings name = {.symbol = symbol};
    struct hot_rule *first = NULL;
    for (size_t i = 0; i < hot_rules.count; i++) {
        struct hot_rule *rule = &hot_rules.items[i];
        if ((first && rule->matched) || !pattern_matches(&hot_patterns.items[i], &name))
            continue;
        rule->matched = true;
        first = first ? first : rule;
    }
    spellings_free(&name);
    return first;
}

bool config_never(const char *symbol)
{
    struct spellings name = {.symbol = symbol};
    bool matches = false;
    for (size_t i = 0; i < never_patterns.count && !matches; i++)
        matches = pattern_matches(&never_patterns.items[i], &name);
    spellings_free(&name);
    return matches;
}

const struct hot_rule *config_hot_rules(size_t *count)
{
    *count = hot_rules.count;
    return hot_rules.items;
}

const char *config_never_rule(size_t index)
{
    return index < never_patterns.count ? never_patterns.items[index].text : NULL;
}

void config_complain(const struct hot_rule *rule, const char *mistake)
{
    complain("%s:%u: %s", config_path, rule->line, mistake);
}

void config_warn_unmatched(void)
{
    FOR_LIST (rule, hot_rules)
        if (!rule->matched)
            complain("%s:%u: '%s' matches no function with embedded IR; `autojit inspect` lists them",
                     config_path, rule->line, rule->pattern);
}
