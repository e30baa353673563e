#include "specializer/unit/pacemakers.h"

#include <math.h>

void pacemaker_emit_count(LLVMBuilderRef builder, const struct yard *yard, const struct member *member,
                          bool is_within)
{
    yard_emit_tally(builder, yard,
                    offsetof(struct unit_shard, progress) +
                        (is_within * MAX_PACEMAKERS + member->pacemaker - 1) * sizeof(uint64_t));
}

/* The rival's clones would make its calls uncounted. */
static bool is_inlined_elsewhere(const struct yard *yard, const struct member *member)
{
    FOR_ROOTS (root, yard->roots)
        if (root_head(root) && has_line(root_head(root)->inlined, member->function->name))
            return true;
    return false;
}

/* The best is called in the phases that the others have missed, often enough for a short slice of time, and
   so seldom that counting costs nothing. `shown` has, for each burst, how many pacemakers were called in it.
 */
static double merit_of(const struct yard *yard, const struct member *member, const unsigned *shown)
{
    if (member->is_left_out || member->function->loop || member->calls < LEAST_PACE ||
        is_inlined_elsewhere(yard, member))
        return 0;
    double news = 0;
    for (size_t i = 0; i < MOST_BURSTS; i++)
        news += member->is_in_burst[i] * pow(1 + shown[i], -3);
    return news *
           sqrt(member->calls <= MOST_PACE ? sqrt(member->calls / MOST_PACE) : MOST_PACE / member->calls);
}

void pacemakers_choose(struct yard *yard)
{
    enum { ENOUGH = 3 };
    struct value_map tried = {0};
    unsigned shown[MOST_BURSTS] = {0};
    double pace = 0;
    for (size_t count = 0; count < MAX_PACEMAKERS;) {
        struct member *best = NULL;
        double most = 0;
        FOR_LIST (member, yard->members) {
            double merit = map_get(&tried, *member) == 0 ? merit_of(yard, *member, shown) : 0;
            if (merit > most)
                best = *member, most = merit;
        }
        if (!best)
            break;
        map_set(&tried, best, true);
        if ((count && pace + best->calls > (count < ENOUGH ? 2 : 1) * ALL_PACE) ||
            !yard_open_site(yard, best->function, &(struct site){0}))
            continue;
        BUILDER(builder);
        best->pacemaker = ++count;
        pace += best->calls;
        for (size_t i = 0; i < MOST_BURSTS; i++)
            shown[i] += best->is_in_burst[i];
        emit_before(builder, first_after_allocas(best->body));
        pacemaker_emit_count(builder, yard, best, true);
    }
    map_clear(&tried);
}
