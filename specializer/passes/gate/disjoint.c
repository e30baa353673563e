#include "specializer/passes/gate/disjoint.h"

#include <stdlib.h>

#define SEPARATED "autojit.separated"
enum { MAX_PAIRS = 24, SAMPLE_SIZE = 12 };

/* The accesses that are made through one pointer. */
struct region {
    access_set accesses;
    LLVMMetadataRef scope;
};

/* Whether some store to one region may be in the way of a later access to the other. In unrolled code a few
   accesses from each end speak for all. */
static bool obstructs(struct flow *flow, const struct region *written, const struct region *accessed)
{
    size_t stores = 0, count = accessed->accesses.count;
    FOR_LIST (store, written->accesses) {
        if (!(*store)->writes || stores++ > SAMPLE_SIZE)
            continue;
        for (size_t i = 0; i < count; i++) {
            const struct access *access = accessed->accesses.items[i];
            if ((i < SAMPLE_SIZE || i + SAMPLE_SIZE >= count) &&
                flow_may_clobber(flow, (*store)->instruction, access->instruction) &&
                flow_reaches(flow, (*store)->instruction, access->instruction))
                return true;
        }
    }
    return false;
}

static void tag(const struct region *region, const char *kind, LLVMMetadataRef scope)
{
    FOR_LIST (access, region->accesses)
        bridge_append_metadata((*access)->instruction, kind, scope);
}

bool is_separated(LLVMValueRef access)
{
    return has_mark(access, SEPARATED);
}

void emit_scope(LLVMBuilderRef builder, LLVMMetadataRef scope)
{
    LLVMValueRef list = LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, &scope, 1));
    emit_intrinsic(builder, "llvm.experimental.noalias.scope.decl", NULL, VALUES(list));
}

/* A scope holds for one pass through the gate, should the gate end up inside a loop. */
static void open_scope(struct gate *gate, struct region *region, LLVMMetadataRef domain)
{
    BUILDER(builder);
    if (region->scope)
        return;
    tag(region, "alias.scope", region->scope = bridge_new_alias_scope(context, domain));
    emit_after(builder, gate->end);
    emit_scope(builder, region->scope);
}

bool separate_pointers(struct gate *gate)
{
    LIST(struct region) regions = {0};
    FOR_LIST (access, gate->accesses) {
        /* A copy has two pointers but one set of tags. */
        if (!is_plain_access(access->instruction) || gate_knows(gate, access->instruction) ||
            !extent_is_known(&gate->ranges, access))
            continue;
        set_mark(access->instruction, SEPARATED);
        size_t at = 0;
        while (at < regions.count && (*regions.items[at].accesses.items)->base != access->base)
            at++;
        if (at == regions.count)
            LIST_ADD(regions, (struct region){0});
        LIST_ADD(regions.items[at].accesses, access);
    }

    LLVMMetadataRef domain = bridge_new_alias_scope(context, NULL);
    unsigned pairs = 0;
    FOR_LIST (one, regions)
        for (struct region *other = regions.items; other < one && pairs < MAX_PAIRS; other++) {
            if (!obstructs(gate->flow, one, other) && !obstructs(gate->flow, other, one))
                continue;
            if (!extents_keep_apart(&gate->ranges, &one->accesses, &other->accesses))
                continue;
            pairs++;
            open_scope(gate, one, domain);
            open_scope(gate, other, domain);
            tag(one, "noalias", other->scope);
            tag(other, "noalias", one->scope);
        }
    FOR_LIST (region, regions)
        free(region->accesses.items);
    free(regions.items);
    return pairs > 0;
}
