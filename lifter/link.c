#include "lifter/bind.h"
#include "lifter/bindings.h"
#include "lifter/bridge.h"
#include "lifter/relocate.h"
#include "patcher/app.h"

#include <errno.h>

struct providers {
    const struct bindings *bindings;
    const struct symbol *extra;
    size_t extra_count;
};

static bool resolve(const char *name, struct location *location, void *context)
{
    static const char *const runtime[] = {
#define X(function) #function,
        RUNTIME_FUNCTIONS(X)
#undef X
    };
    const struct providers *providers = context;
    *location = (struct location){.kind = LOCATION_ADDRESS};
    for (size_t i = 0; i < providers->extra_count; i++) {
        if (strcmp(providers->extra[i].name, name) == 0) {
            location->value = providers->extra[i].range.start;
            return true;
        }
    }
    struct place place;
    if (providers->bindings) {
        const struct binding *binding = bindings_find(providers->bindings, name);
        if (binding)
            return place_locate(binding->place, location);
        FOR_LIST (image, providers->bindings->images)
            if (bind_library_call(*image, name, &place))
                return place_locate(place, location);
    }
    for (size_t i = 0; i < COUNT_OF(runtime); i++)
        if (strcmp(runtime[i], name) == 0)
            location->value = app_facts()->runtime[i];
    /* With new constants, the optimizer may turn one library call into another that the program never made.
     */
    if (!location->value && (name_is_library_function(name) || strcmp(name, "__stack_chk_fail") == 0))
        FOR_LIST (image, images_loaded()->list)
            if ((*image)->is_permanent && bind_library_call(*image, name, &place))
                return place_locate(place, location);
    return location->value;
}

static bool check(int result, struct refusal *why)
{
    if (result == -ENOSPC)
        return refuse(why, REASON_CODE_LIMIT, "%s", "");
    return result >= 0 || refuse(why, REASON_NO_PATCHING, "%s", strerror(-result));
}

static bool reserve(size_t code_size, size_t data_size, struct block *block, void *context,
                    struct refusal *why)
{
    (void)context;
    return check(arena_reserve(code_size, data_size, block), why);
}

bool link_object(const void *object, size_t size, const struct bindings *bindings, const struct symbol *extra,
                 size_t extra_count, struct linked *linked, struct refusal *why)
{
    struct relocator relocator = {resolve, reserve, &(struct providers){bindings, extra, extra_count}};
    struct relocated relocated;
    const struct block *block = &relocated.linked.block;
    bool done = relocate((struct bytes){object, size}, &relocator, &relocated, why);
    /* The arena's data starts as zeros, and pages that are never written cost the application nothing. */
    while (done && relocated.data_size && !relocated.data[relocated.data_size - 1])
        relocated.data_size--;
    done = done &&
           (!relocated.data_size ||
            check(app_write(block->data.start, relocated.data, relocated.data_size), why)) &&
           check(arena_commit(block, relocated.code, relocated.frames.items, relocated.frames.count), why);
    *linked = (struct linked){0};
    if (done) {
        *linked = relocated.linked;
        relocated.linked = (struct linked){0};
    } else if (relocated.code) {
        arena_discard(block);
    }
    relocated_free(&relocated);
    return done;
}
