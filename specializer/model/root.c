#include "specializer/model/root.h"

#include "specializer/model/tunables.h"

#include "common/base/demangle.h"
#include "patcher/app.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

uint64_t program_age_ns(void)
{
    return now_ns() - app_facts()->start_ns;
}

struct root *roots_find(const struct roots *roots, const struct function *function)
{
    FOR_ROOTS (root, roots)
        if (root->function == function)
            return root;
    return NULL;
}

struct clone *root_head(const struct root *root)
{
    for (size_t i = root->clones.count; i-- > 0;)
        if (!root->clones.items[i]->withdrawn_at_ns)
            return root->clones.items[i];
    return NULL;
}

struct clone_chain root_chain(const struct root *root)
{
    struct clone_chain chain = {0};
    FOR_LIST (clone, root->clones)
        if (!(*clone)->withdrawn_at_ns && chain.count < MAX_CHAIN)
            chain.tallies[chain.count++] = (*clone)->tallies;
    return chain;
}

char *root_reason_text(const struct root *root)
{
    return refusal_advice(&root->why,
                          function_circumstances(root->function) | (root->listed ? IS_LISTED : 0));
}

uint64_t footing_generic(const struct footing *footing)
{
    return footing->ledger.entry ? footing->ledger.entry : footing->site.original;
}

static void tell(const struct function *function, char *notes, const char *pattern, va_list arguments)
{
    char text[GUARD_TEXT_SIZE], loop[32] = "", *name = demangle(function->name);
    (void)vsnprintf(text, sizeof text, pattern, arguments);
    if (function->loop)
        (void)snprintf(loop, sizeof loop, ", loop %u", function->loop);
    if (notes)
        add_line(notes, NOTE_TEXT_SIZE, text);
    log_line("%.1f ms: %s%s: %s", (double)program_age_ns() / MS, name, loop, text);
    free(name);
}

void root_log(const struct function *function, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    tell(function, NULL, pattern, arguments);
    va_end(arguments);
}

void root_note(const struct function *function, char *notes, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    tell(function, notes, pattern, arguments);
    va_end(arguments);
}

bool root_wants_caller(const struct root *root)
{
    return root->known.is_ordered && root->known.call_ns < ORDERED_CALL_NS &&
           clone_speedup(root_head(root)) < SPENT_GAIN;
}
