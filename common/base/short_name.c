#include "common/base/short_name.h"

#include "common/base/base.h"

#define ANONYMOUS "(anonymous namespace)::"
#define GAP "..."

struct folding {
    int depth; /* of the template arguments that stay */
    bool parameters, return_type;
};

/* The length of an operator or an arrow at `at`, whose brackets open and close nothing; else 0. */
static size_t operator_length(const char *at)
{
    static const char *const operators[] = {"operator<=>", "operator<<", "operator>>", "operator<",
                                            "operator>",   "operator()", "->"};
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (strncmp(at, operators[i], strlen(operators[i])) == 0)
            return strlen(operators[i]);
    return 0;
}

/* The bracket that closes the one at `open`, or the text's last byte. */
static const char *find_close(const char *open)
{
    int depth = 0;
    const char *at = open;
    for (; at[1]; at++) {
        if (operator_length(at) && at[operator_length(at)])
            at += operator_length(at) - 1;
        else if ((depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')')) == 0)
            break;
    }
    return at;
}

static char *fold(const char *name, struct folding how)
{
    char *text = allocate(strlen(name) + 1, 1), *end = text;
    bool may_be_type = how.return_type && strstr(name, ">("); /* only a template's is mangled */
    int depth = 0;
    for (const char *at = name; *at; at++) {
        if (strncmp(at, ANONYMOUS, strlen(ANONYMOUS)) == 0) {
            at += strlen(ANONYMOUS) - 1;
            continue;
        }
        may_be_type &= depth || (*at != '(' && strncmp(at, "operator", strlen("operator")) != 0);
        if (operator_length(at)) {
            end = mempcpy(end, at, operator_length(at));
            at += operator_length(at) - 1;
        } else if (*at == ' ' && !depth && may_be_type) {
            end = text;
        } else {
            *end++ = *at;
            depth += (*at == '<') - (*at == '>');
            bool folds = *at == '<' ? depth > how.depth : *at == '(' && how.parameters;
            if (folds && (size_t)(find_close(at) - at) > sizeof GAP) {
                end = stpcpy(end, GAP);
                at = find_close(at) - 1;
            }
        }
    }
    *end = '\0';
    return text;
}

char *short_name(const char *name, size_t width)
{
    static const struct folding steps[] = {{3, false, false}, {2, false, false}, {1, false, false},
                                           {1, true, false},  {1, true, true},   {0, true, true}};
    char *text = format("%s", name);
    for (size_t i = 0; i < COUNT_OF(steps) && strlen(text) > width; i++) {
        free(text);
        text = fold(name, steps[i]);
    }
    if (strlen(text) <= width || width <= strlen(GAP))
        return text;
    const char *tail = text + strlen(text) - (width - strlen(GAP));
    while ((*tail & 0xc0) == 0x80) /* within a character */
        tail++;
    char *cut = format(GAP "%s", tail);
    free(text);
    return cut;
}
