#include "lifter/closure/bindings.h"

#include <stdio.h>
#include <stdlib.h>

static size_t index_of(const struct bindings *bindings, const struct image *image)
{
    size_t index = 0;
    while (index < bindings->images.count && bindings->images.items[index] != image)
        index++;
    return index;
}

void bindings_use(struct bindings *bindings, struct image *image)
{
    if (index_of(bindings, image) == bindings->images.count)
        LIST_ADD(bindings->images, image);
}

void bindings_add(struct bindings *bindings, const char *name, struct place place)
{
    struct binding binding = {format("%s", name), place};
    bindings_use(bindings, place.image);
    LIST_ADD(bindings->list, binding);
    names_add(&bindings->names, name_of(binding.name));
}

void bindings_assume(struct bindings *bindings, const char *symbol, struct place place, struct place same)
{
    FOR_LIST (known, bindings->assumptions)
        if (place_equals(known->place, place) && place_equals(known->same, same))
            return;
    if (place_equals(place, same))
        return;
    bindings_use(bindings, place.image);
    bindings_use(bindings, same.image);
    LIST_ADD(bindings->assumptions, (struct assumption){format("%s", symbol), place, same});
}

const struct binding *bindings_find(const struct bindings *bindings, const char *name)
{
    size_t index = names_next(&bindings->names, name_of(name), SIZE_MAX);
    return index == SIZE_MAX ? NULL : &bindings->list.items[index];
}

void bindings_free(struct bindings *bindings)
{
    if (!bindings)
        return;
    FOR_LIST (binding, bindings->list)
        free(binding->name);
    FOR_LIST (assumption, bindings->assumptions)
        free(assumption->symbol);
    free((void *)bindings->images.items);
    free(bindings->list.items);
    free(bindings->assumptions.items);
    names_free(&bindings->names);
    free(bindings);
}

/* Saved bindings are a header, the images' identities, then each binding and assumption: places and a name.
 */
struct saved_header {
    uint64_t image_count, binding_count, assumption_count, needs_uncontested;
};

struct saved_place {
    uint64_t kind, image, offset, addend;
};

static void save_place(FILE *stream, const struct bindings *bindings, struct place place)
{
    struct saved_place saved = {place.kind, index_of(bindings, place.image), place.offset, place.addend};
    (void)fwrite(&saved, sizeof saved, 1, stream);
}

void *bindings_save(const struct bindings *bindings, size_t *size)
{
    char *bytes = NULL;
    FILE *stream = open_memstream(&bytes, size);
    if (!stream)
        return NULL;
    struct saved_header header = {bindings->images.count, bindings->list.count, bindings->assumptions.count,
                                  bindings->needs_uncontested};
    (void)fwrite(&header, sizeof header, 1, stream);
    FOR_LIST (image, bindings->images) {
        struct image_id id = image_identify(*image);
        (void)fwrite(&id, sizeof id, 1, stream);
    }
    FOR_LIST (binding, bindings->list) {
        save_place(stream, bindings, binding->place);
        (void)fprintf(stream, "%s%c", binding->name, 0);
    }
    FOR_LIST (assumption, bindings->assumptions) {
        save_place(stream, bindings, assumption->place);
        save_place(stream, bindings, assumption->same);
        (void)fprintf(stream, "%s%c", assumption->symbol, 0);
    }
    (void)fclose(stream);
    return bytes;
}

static bool take(struct bytes *rest, void *value, size_t size)
{
    if (size > rest->size)
        return false;
    memcpy(value, rest->data, size);
    *rest = (struct bytes){rest->data + size, rest->size - size};
    return true;
}

static bool take_place(struct bytes *rest, const struct bindings *bindings, struct place *place)
{
    struct saved_place saved;
    if (!take(rest, &saved, sizeof saved) || saved.kind >= PLACE_KIND_COUNT ||
        saved.image >= bindings->images.count)
        return false;
    *place = (struct place){saved.kind, bindings->images.items[saved.image], saved.offset, saved.addend};
    return true;
}

static bool take_name(struct bytes *rest, const char **name)
{
    *name = (const char *)rest->data;
    size_t size = strnlen(*name, rest->size) + 1;
    if (size > rest->size)
        return false;
    *rest = (struct bytes){rest->data + size, rest->size - size};
    return true;
}

static bool load(struct bindings *bindings, struct bytes rest)
{
    struct saved_header header;
    if (!take(&rest, &header, sizeof header))
        return false;
    for (uint64_t i = 0; i < header.image_count; i++) {
        struct image_id id;
        struct image *image = take(&rest, &id, sizeof id) ? image_find(id) : NULL;
        /* In this run too, only the root's own image may be one that can be unloaded. */
        if (!image || (i && !image->is_permanent))
            return false;
        if (header.needs_uncontested && image->binary.packed.module_count && place_contested_function(image))
            return false;
        LIST_ADD(bindings->images, image);
    }
    bindings->needs_uncontested = header.needs_uncontested;
    struct place place, same;
    const char *name = NULL;
    for (uint64_t i = 0; i < header.binding_count; i++) {
        if (!take_place(&rest, bindings, &place) || !take_name(&rest, &name))
            return false;
        bindings_add(bindings, name, place);
    }
    for (uint64_t i = 0; i < header.assumption_count; i++) {
        if (!take_place(&rest, bindings, &place) || !take_place(&rest, bindings, &same) ||
            !take_name(&rest, &name))
            return false;
        if (!place_still_reaches(place, same, name))
            return false;
        bindings_assume(bindings, name, place, same);
    }
    return !rest.size;
}

struct bindings *bindings_load(const void *bytes, size_t size)
{
    struct bindings *bindings = allocate(1, sizeof *bindings);
    if (load(bindings, (struct bytes){bytes, size}))
        return bindings;
    bindings_free(bindings);
    return NULL;
}
