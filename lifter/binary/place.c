#include "lifter/binary/place.h"
#include "patcher/app.h"

static bool read_slots(struct place place, uint64_t *values, size_t count)
{
    return place.image->is_live &&
           app_read(place.image->base + place.offset, values, count * sizeof *values) >= 0;
}

bool place_locate(struct place place, struct location *location)
{
    uint64_t slots[2] = {0};
    bool needs_slot = place.kind == PLACE_SLOT || place.kind >= PLACE_TLS_SLOT;
    if (needs_slot && !read_slots(place, slots, place.kind == PLACE_TLS_PAIR ? 2 : 1))
        return false;
    switch (place.kind) {
    case PLACE_DIRECT:
    case PLACE_CALL_SLOT:
        *location = (struct location){place.kind == PLACE_DIRECT ? LOCATION_ADDRESS : LOCATION_CALL_SLOT,
                                      place.image->base + place.offset, 0};
        break;
    case PLACE_TLS_FIXED:
    case PLACE_TLS_SLOT:
        *location = (struct location){LOCATION_THREAD_OFFSET, slots[0] + place.addend, 0};
        break;
    case PLACE_TLS_PAIR:
    case PLACE_TLS_MODULE:
        *location = (struct location){LOCATION_TLS_PAIR, slots[1] + place.addend, slots[0]};
        break;
    default:
        *location = (struct location){LOCATION_ADDRESS, slots[0] + place.addend, 0};
    }
    return true;
}

/* Where the loader will find `name`, if no search order can matter: one object exports it, and was there from
   the start, so that no later one comes before it. `address` is 0 unless no version or IFUNC matters either.
 */
static struct image *only_exporter(const char *name, uint64_t *address)
{
    struct image *exporter = NULL;
    FOR_LIST (item, images_loaded()->list) {
        struct image *image = *item;
        if (image->fault.reason)
            return NULL;
        FOR_NAMED (i, binary_definitions(&image->binary), name_of(name)) {
            const struct definition *symbol = &image->binary.definitions.items[i];
            if (!symbol->is_exported)
                continue;
            if ((exporter && exporter != image) || !image->is_permanent)
                return NULL;
            *address = !exporter && symbol->type == STT_FUNC ? image->base + symbol->address : 0;
            exporter = image;
        }
    }
    return exporter;
}

static uint64_t only_export(const char *name)
{
    uint64_t address = 0;
    return only_exporter(name, &address) ? address : 0;
}

static uint64_t follow_slot(struct image *image, uint64_t slot, const char *name)
{
    uint64_t value = 0, initial = 0;
    const uint8_t *stored = binary_bytes(&image->binary, slot, sizeof initial);
    if (!stored || !read_slots((struct place){.image = image, .offset = slot}, &value, 1))
        return 0;
    memcpy(&initial, stored, sizeof initial);
    return value == image->base + initial ? only_export(name) : value;
}

uint64_t place_destination(struct place place, const char *name)
{
    struct location location;
    if (place.kind == PLACE_CALL_SLOT)
        return follow_slot(place.image, place.offset, name);
    if (!place_locate(place, &location) || location.kind != LOCATION_ADDRESS)
        return 0;
    /* A program that is not position-independent knows an imported function by its own PLT entry. */
    const struct function *function =
        place.kind == PLACE_SLOT && location.value ? function_at(location.value) : NULL;
    struct image *image = function ? function->image : place.image;
    uint64_t offset = location.value - image->base;
    uint64_t slot = image->binary.is_program ? binary_jump_slot(&image->binary, offset) : 0;
    return slot && !image_function(image, offset) ? follow_slot(image, slot, name) : location.value;
}

bool place_still_reaches(struct place place, struct place same, const char *name)
{
    uint64_t destination = place_destination(place, name);
    if (destination)
        return destination == place_destination(same, name);
    /* The loader has yet to pick a version or a variant. Without IR, nothing rests on which it is. */
    return same.kind == PLACE_DIRECT && !image_is_fat(same.image, &(struct refusal){0}) &&
           only_exporter(name, &destination) == same.image;
}

static const struct definition *export_of(struct image *image, const char *name)
{
    FOR_NAMED (i, binary_definitions(&image->binary), name_of(name))
        if (image->binary.definitions.items[i].is_exported)
            return &image->binary.definitions.items[i];
    return NULL;
}

const char *place_contested_function(struct image *image)
{
    if (!image->is_live || image->binary.is_program)
        return NULL;
    const struct images *loaded = images_loaded();
    binary_relocations(&image->binary);
    FOR_LIST (relocation, image->binary.relocations) {
        const struct definition *own = relocation->name ? export_of(image, relocation->name) : NULL;
        if (own && own->type == STT_FUNC && own->binding == STB_GLOBAL)
            FOR_LIST (other, loaded->list)
                if (*other != image && export_of(*other, own->name))
                    return own->name;
    }
    return NULL;
}
