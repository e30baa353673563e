#include "specializer/model/root.h"

#include "common/base/demangle.h"
#include "patcher/app.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

uint64_t program_age_ns(void)
{
    return now_ns() - app_facts()->start_ns;
}

struct root *roots_find(struct roots *roots, const struct function *function)
{
    for (struct root *root = roots->list; root < roots->list + roots->count; root++)
        if (root->function == function)
            return root;
    return NULL;
}

struct root *roots_add(struct roots *roots, const struct function *function)
{
    if (roots->count == MAX_ROOTS)
        return NULL;
    struct root *root = &roots->list[roots->count];
    root->function = function;
    root->why.reason = REASON_PENDING;
    roots->count++;
    return root;
}

struct clone *root_head(const struct root *root)
{
    for (unsigned i = root->clone_count; i-- > 0;)
        if (!root->clones[i].withdrawn_at_ns)
            return (struct clone *)&root->clones[i];
    return NULL;
}

struct clone *root_add_clone(struct root *root, const struct clone *clone)
{
    if (root->clone_count == MAX_CLONES)
        return NULL;
    struct clone *added = &root->clones[root->clone_count];
    *added = *clone;
    added->live_at_ns = program_age_ns();
    /* Pairs with the supervisor's reading of the table for a report. */
    __atomic_store_n(&root->clone_count, root->clone_count + 1, __ATOMIC_RELEASE);
    root->state = ROOT_SPECIALIZED;
    root->why = (struct refusal){0};
    return added;
}

void clone_withdraw(struct clone *clone)
{
    if (!clone->withdrawn_at_ns)
        clone->withdrawn_at_ns = program_age_ns();
}

void root_conclude(struct root *root, const struct refusal *why)
{
    const struct clone *head = root_head(root);
    /* Other values may yet gain, and a long call does not feel its ledger. */
    bool has_hope = !why->reason || why->reason == REASON_NOT_CALLED || root->task == TASK_SPECIALIZE ||
                    (why->reason == REASON_NOT_FASTER && root->call_ns >= SHORT_CALL_NS);
    if (!head && !has_hope)
        root->ledger.entry = 0;
    if (root->site.original || (root->function->loop && root->probes + root->clone_count))
        site_settle(&root->site, head ? head->entry : root->ledger.entry);
    if (head || !why->reason)
        return;
    bool unsafe =
        why->reason <= REASON_NEVER || why->reason == REASON_DIFFERS || why->reason == REASON_COMPILER_FAILED;
    root->why = *why;
    root->state = root->clone_count ? ROOT_REVERTED : unsafe ? ROOT_DECLINED : ROOT_GENERIC;
    char *text = refusal_text(why);
    root_log(root, "%s: %s", root->clone_count ? "reverted" : unsafe ? "declined" : "generic", text);
    free(text);
}

struct tally tallies_sum(const struct tallies *tallies)
{
    struct tally sum = {0};
    for (const struct tally *shard = tallies->shards; shard < tallies->shards + TALLY_SHARDS; shard++)
        sum = (struct tally){sum.hits + shard->hits, sum.misses + shard->misses, sum.exits + shard->exits};
    return sum;
}

void add_failures(struct tally *failures, struct tally tally, bool *is_oldest)
{
    failures->exits += tally.exits;
    failures->misses += *is_oldest ? tally.misses : 0;
    *is_oldest = false;
}

void add_line(char *lines, size_t capacity, const char *line)
{
    size_t used = strlen(lines), length = strlen(line);
    for (const char *at = lines; *at; at = strchr(at, '\n') + 1)
        if (strncmp(at, line, length) == 0 && at[length] == '\n')
            return;
    if (used + length + 2 <= capacity)
        (void)snprintf(lines + used, capacity - used, "%s\n", line);
}

static void tell(const struct root *root, char *notes, const char *pattern, va_list arguments)
{
    char text[GUARD_TEXT_SIZE], loop[32] = "", *name = demangle(root->function->name);
    (void)vsnprintf(text, sizeof text, pattern, arguments);
    if (root->function->loop)
        (void)snprintf(loop, sizeof loop, ", loop %u", root->function->loop);
    if (notes)
        add_line(notes, NOTE_TEXT_SIZE, text);
    log_line("%.1f ms: %s%s: %s", (double)program_age_ns() / MS, name, loop, text);
    free(name);
}

void root_log(const struct root *root, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    tell(root, NULL, pattern, arguments);
    va_end(arguments);
}

void root_note(struct root *root, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    tell(root, root->notes, pattern, arguments);
    va_end(arguments);
}
