#include "specializer/driver/install.h"

#include "patcher/app.h"
#include "specializer/model/tunables.h"

#include <stdlib.h>
#include <sys/param.h>

static struct bytes copy_of(struct bytes bytes)
{
    return (struct bytes){bytes.size ? memcpy(allocate(bytes.size, 1), bytes.data, bytes.size) : NULL,
                          bytes.size};
}

static void log_live(const struct root *root, const struct clone *clone)
{
    char *guards = format("%s", clone->guards);
    for (char *end = guards; (end = strchr(end, '\n'));)
        *end = end[1] == '\n' ? '|' : end[1] ? ';' : '\0';
    if (clone->is_in_unit && !clone->entry)
        root_log(root->function, "live (within the unit)");
    else if (clone->cached)
        root_log(root->function, "live (%s, from the cache)", clone->variant);
    else
        root_log(root->function, "live (%s, compiled in %.0f ms): %s", clone->variant,
                 (double)clone->compile_ns / MS, *guards ? guards : "no values");
    free(guards);
    for (const char *line = clone->loops; *line && !clone->cached; line = strchr(line, '\n') + 1) {
        char *rest;
        unsigned long number = strtoul(line, &rest, 10);
        const char *how = strchr(rest, '\t') + 1;
        if (number)
            root_log(root->function, "the loop at line %lu: %.*s", number, (int)strcspn(how, "\t"), how);
        else
            root_log(root->function, "a loop: %.*s", (int)strcspn(how, "\t"), how);
    }
}

struct clone *install_add(struct root *root, const struct clone *clone)
{
    struct clone *added = memcpy(allocate(1, sizeof *added), clone, sizeof *added);
    added->object = copy_of(clone->object);
    added->bindings = copy_of(clone->bindings);
    added->live_at_ns = program_age_ns();
    added->withdrawn_at_ns = added->hits = added->misses = 0;
    LIST_ADD(root->clones, added);
    root->state = ROOT_SPECIALIZED;
    root->why = (struct refusal){0};
    root->hidden = false;
    world.has_news = true;
    log_live(root, added);
    return added;
}

void install_set_loop_budget(struct clone *clone, uint64_t budget)
{
    clone->loop_budget = budget;
    app_write(clone->tallies + offsetof(struct tallies, loop_budget), &budget, sizeof budget);
}

void install_withdraw(struct clone *clone)
{
    if (!clone || clone->withdrawn_at_ns)
        return;
    install_read_tally(clone);
    clone->withdrawn_at_ns = program_age_ns();
    world.has_news = true;
}

void install_withdraw_all(struct root *root)
{
    FOR_LIST (clone, root->clones)
        install_withdraw(*clone);
}

void install_settle(struct root *root, struct clone *clone, struct clone *replaced)
{
    if (replaced)
        clone->lineage = replaced->lineage;
    install_withdraw(replaced);
    /* Behind a ledger, each clone has all the cases but the cached ones, so that one dispatch finds any. */
    FOR_LIST (older, root->clones)
        if (root->footing.ledger.entry && *older != clone && !(*older)->cached)
            install_withdraw(*older);
    if (root->function->loop)
        install_set_loop_budget(clone, clone->loop_budget);
    site_settle(&root->footing.site, clone->entry);
    root->life->audit_at_ns = program_age_ns() + FIRST_AUDIT_NS;
    root->life->reviewed_at_ns = 0;
}

void install_conclude(struct root *root, const struct refusal *why)
{
    const struct clone *head = root_head(root);
    struct footing *footing = &root->footing;
    /* Other values may yet gain, and a long call does not feel its ledger. */
    bool has_hope = !why->reason || why->reason == REASON_NOT_CALLED || root->step == STEP_PREPARE ||
                    (why->reason == REASON_NOT_FASTER && root->known.call_ns >= SHORT_CALL_NS);
    if (!head && !has_hope)
        footing->ledger.entry = 0;
    if (footing->site.key)
        site_settle(&footing->site, head ? head->entry : footing->ledger.entry);
    world.has_news = true;
    if (head || !why->reason)
        return;
    bool unsafe = why->reason <= REASON_NEVER;
    root->why = *why;
    root->state = root->clones.count ? ROOT_REVERTED : unsafe ? ROOT_DECLINED : ROOT_GENERIC;
    char *text = root_reason_text(root);
    root_log(root->function, "%s: %s",
             root->clones.count ? "reverted"
             : unsafe           ? "declined"
                                : "generic",
             text);
    free(text);
}

struct tally install_read_tally(struct clone *clone)
{
    struct tallies tallies = {0};
    bool is_read = !clone->is_in_unit && app_read(clone->tallies, &tallies, sizeof tallies) >= 0;
    struct tally tally = tallies_sum(&tallies);
    if (is_read && !clone->withdrawn_at_ns) {
        clone->hits = tally.hits - MIN(tally.hits, tally.exits);
        clone->misses = tally.misses + tally.exits;
    }
    return tally;
}
