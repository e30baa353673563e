/* A row's values and loops, set beside their source lines. */
#include "cli/wording.h"
#include "common/base/files.h"

#include <sys/stat.h>

enum { MAX_SOURCE = 64 << 20, MAX_LINE = 200, TAB_WIDTH = 4 };

struct annotation {
    const char *source;
    unsigned line; /* 0 if its place is unknown */
    size_t order;
    bool is_gain;
    char *text;
};
typedef LIST(struct annotation) annotations;

static const json_t *loops_of(const struct row *row)
{
    return row_clone(row) ? json_object_get(row_clone(row)->first, "loops") : NULL;
}

bool row_has_annotations(const struct row *row)
{
    return json_array_size(row->values) || json_array_size(loops_of(row));
}

static void add(annotations *list, const json_t *remark, bool is_gain, char *text)
{
    unsigned line = (unsigned)MIN(number_at(remark, "line"), UINT32_MAX);
    size_t order = list->count;
    LIST_ADD(*list, (struct annotation){line ? text_at(remark, "source") : "", line, order, is_gain, NULL});
    list->items[order].text = text;
}

static int by_place(const void *left, const void *right)
{
    const struct annotation *a = left, *b = right;
    if (!a->line != !b->line)
        return a->line ? -1 : 1;
    if (strcmp(a->source, b->source) != 0)
        return strcmp(a->source, b->source);
    if (a->line != b->line)
        return a->line < b->line ? -1 : 1;
    return a->is_gain != b->is_gain ? b->is_gain - a->is_gain : a->order < b->order ? -1 : 1;
}

static annotations gather(const struct row *row)
{
    annotations list = {0};
    size_t i = 0;
    json_t *remark = NULL;
    json_array_foreach(row->values, i, remark)
    {
        const char *value = text_at(remark, "value"), *seen = text_at(remark, "seen");
        bool is_fixed = json_is_true(json_object_get(remark, "fixed"));
        add(&list, remark, is_fixed,
            is_fixed ? format("fixed: %s (seen: %s)", value, seen)
                     : format("not fixed: %s (seen: %s), as %s", value, seen, text_at(remark, "why_not")));
    }
    json_array_foreach(loops_of(row), i, remark)
        add(&list, remark, json_is_true(json_object_get(remark, "transformed")),
            format("loop: %s", text_at(remark, "how")));
    if (list.items)
        qsort(list.items, list.count, sizeof *list.items, by_place);
    return list;
}

/* NULL unless it is a regular file that can be read. */
static char *load_source(const char *path)
{
    struct stat status;
    char *text = NULL;
    size_t size = 0;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                   file_load(path, MAX_SOURCE, &text, &size) == 0
               ? text
               : NULL;
}

static char *code_line(const char *source, unsigned number)
{
    for (unsigned line = 1; source && line < number; line++)
        source = strchr(source, '\n') ? strchr(source, '\n') + 1 : NULL;
    char code[MAX_LINE + TAB_WIDTH] = "", *end = code;
    for (; source && !strchr("\r\n", *source) && end < code + MAX_LINE; source++)
        end = *source == '\t' ? mempcpy(end, "    ", TAB_WIDTH) : mempcpy(end, source, 1);
    return format("%5u | %s", number, code);
}

void say_annotations(const struct annotators *speakers, const struct row *row)
{
    annotations list = gather(row);
    char *source = NULL;
    FOR_LIST (item, list) {
        bool is_first = item == list.items;
        bool opens = is_first || strcmp(item->source, item[-1].source) != 0 || !item->line != !item[-1].line;
        if (opens) {
            free(source);
            source = load_source(item->source);
            say(speakers->file, !item->line      ? format("At no known line:")
                                : !*item->source ? format("In an unknown file:")
                                                 : format("%s%s:", item->source,
                                                          source ? "" : " (which cannot be read here)"));
        }
        if (item->line && (opens || item->line != item[-1].line))
            say(speakers->code, code_line(source, item->line));
        say(item->is_gain ? speakers->gain : speakers->obstacle, item->text);
    }
    if (!list.count)
        say(speakers->hint, format("The report has no values or loops for it."));
    else if (!list.items->line)
        say(speakers->hint, format("Build with -g to see names and source lines."));
    free(source);
    free(list.items);
}
