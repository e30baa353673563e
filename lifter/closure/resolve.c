#include "lifter/closure/resolve.h"

#include "common/ir/bitcode.h"
#include "lifter/closure/bind.h"
#include "lifter/closure/bindings.h"
#include "patcher/app.h"

struct providers {
    const struct bindings *bindings;
    const struct symbol *extra;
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
    if (providers->extra && strcmp(providers->extra->name, name) == 0) {
        location->value = providers->extra->range.start;
        return true;
    }
    if (strncmp(CLONE_WORDS, name, strlen(CLONE_WORDS)) == 0) {
        location->value = app_facts()->clone_words;
        return true;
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

bool resolve_and_link(struct bytes object, const struct bindings *bindings, const struct symbol *extra,
                      struct linked *linked, struct refusal *why)
{
    return link_object(object, resolve, &(struct providers){bindings, extra}, linked, why);
}
