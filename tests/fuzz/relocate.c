/* Any bytes as a compiled object: nothing is touched outside the block, and every frame lies within it. */
#include "patcher/relocate.h"

#include <stdlib.h>
#include <string.h>

static bool resolve(const char *name, struct location *location, void *context)
{
    (void)context;
    enum location_kind kind = *name == 's'   ? LOCATION_CALL_SLOT
                              : *name == 'i' ? LOCATION_THREAD_OFFSET
                              : *name == 'g' ? LOCATION_TLS_PAIR
                                             : LOCATION_ADDRESS;
    *location = (struct location){kind, (uint64_t)strlen(name) << 30, 1};
    return *name != 'u';
}

static bool reserve(size_t code_size, size_t data_size, struct block *block, void *context,
                    struct refusal *why)
{
    (void)context;
    const uint64_t code = 1UL << 32, data = code + (1 << 28);
    *block = (struct block){{code, code + code_size}, {data, data + data_size}};
    return code_size + data_size < 1 << 20 || refuse(why, REASON_CODE_LIMIT, "%s", "");
}

// NOLINTNEXTLINE(misc-use-internal-linkage)
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct relocated out;
    struct refusal why = {0};
    bool done = relocate((struct bytes){data, size}, &(struct relocator){resolve, reserve, NULL}, &out, &why);
    if (done == (why.reason != REASON_NONE))
        abort();
    FOR_LIST (frame, out.frames)
        if (!range_holds(out.linked.block.code, frame->code) ||
            (done && !range_holds(out.linked.block.code, frame->fde)))
            abort();
    relocated_free(&out);
    return 0;
}
