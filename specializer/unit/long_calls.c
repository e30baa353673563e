#include "specializer/unit/long_calls.h"

#include "specializer/passes/gate/gate.h"

struct leaf {
    double share;
    struct site site;
};

double long_calls_share(struct yard *yard, const path_list *paths)
{
    struct value_map shares = {0};
    LIST(struct leaf) leaves = {0};
    FOR_LIST (path, *paths)
        if (path->frames[0])
            map_set(&shares, path->frames[0], map_get(&shares, path->frames[0]) + 1.0 / (double)paths->count);
    for (size_t i = 0; i < shares.capacity; i++) {
        const struct function *function = shares.entries[i].key;
        struct leaf leaf = {.share = shares.entries[i].number};
        const struct member *member =
            function && !function->loop && leaf.share >= ENTRY_SHARE ? yard_member(yard, function) : NULL;
        if (member && has_loop(member->body) && yard_open_site(yard, function, &leaf.site))
            LIST_ADD(leaves, leaf);
    }
    uint64_t start = now_ns();
    FOR_LIST (leaf, leaves)
        site_count(&leaf->site);
    sleep_ns(leaves.count ? LONG_WAIT_NS : 0);
    double share = 0, watched_ns = (double)(now_ns() - start);
    FOR_LIST (leaf, leaves) {
        /* One that has not been called may belong to another phase, or spend its life calling others. */
        double calls = (double)site_arrivals(&leaf->site);
        share += calls > 0 && calls * UNIT_CALL_NS < leaf->share * watched_ns ? leaf->share : 0;
        yard_aim(yard, &leaf->site, leaf->site.settled);
    }
    free(leaves.items);
    map_clear(&shares);
    return share;
}
