#include "lifter/place.h"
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

/* What the loader will find, if no search order or symbol version can matter: one object exports the name,
   once, and it was there from the start, so that no later one comes before it. */
static uint64_t only_export(const char *name)
{
    uint64_t address = 0;
    FOR_LIST (item, images_loaded()->list) {
        struct image *image = *item;
        if (image->fault.reason)
            return 0;
        FOR_NAMED (i, binary_definitions(&image->binary), name_of(name)) {
            const struct definition *symbol = &image->binary.definitions.items[i];
            if (!symbol->is_exported)
                continue;
            if (address || symbol->type != STT_FUNC || !image->is_permanent)
                return 0;
            address = image->base + symbol->address;
        }
    }
    return address;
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
