/* Whatever a function's bytes, a patch changes one instruction inside it, and its jump reaches the stub. */
#include "targets/entry_patch.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) // NOLINT(misc-use-internal-linkage)
{
    static struct candidates candidates;
    struct function_code function = {0x555555555000 - (size ? data[size - 1] : 0), data, size};
    struct refusal why;
    if (!entry_patch_candidates(&function, &candidates, &why))
        return 0;
    assert(candidates.count <= MAX_CANDIDATES);
    for (const struct candidate *each = candidates.list; each < candidates.list + candidates.count; each++) {
        struct site_plan plan;
        uint64_t stub = size % 2 ? each->window.start : each->window.end - 1;
        entry_patch_plan(&function, each, stub, &plan);
        int32_t displacement;
        memcpy(&displacement, plan.after + plan.size - sizeof displacement, sizeof displacement);
        assert(plan.size <= MAX_PATCH_SIZE && each->offset + plan.size <= size);
        assert(plan.address + plan.size + displacement == stub);
        for (size_t i = each->length; i < plan.size; i++)
            assert(plan.before[i] == plan.after[i]);
        struct code thunk, jump = entry_patch_stub(each, 0);
        entry_patch_thunk(&function, each, function.address - PAGE, &thunk);
        assert(thunk.size <= sizeof thunk.bytes && *thunk.bytes != STUB_FILLER && *jump.bytes != STUB_FILLER);
    }
    return 0;
}
