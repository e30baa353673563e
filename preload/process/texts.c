#include "preload/process/texts.h"

#include "preload/process/objects.h"
#include "preload/process/process.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/param.h>

static struct text_segment *const texts = process.facts.texts;
static _Atomic uint32_t *const count = (_Atomic uint32_t *)&process.facts.text_count;

/* The link map of each segment's object. */
static const struct link_map *_Atomic owners[MAX_TEXTS];

static bool add(const struct link_map *object, const Elf64_Phdr *segments, size_t segment_count)
{
    for (const Elf64_Phdr *load = segments; load < segments + segment_count; load++) {
        if (load->p_type != PT_LOAD || !(load->p_flags & PF_X))
            continue;
        uint32_t index = 0;
        for (const struct link_map *none = NULL;
             index < MAX_TEXTS && !atomic_compare_exchange_strong(&owners[index], &none, object); none = NULL)
            index++;
        uint64_t start = object->l_addr + load->p_vaddr;
        if (index < MAX_TEXTS)
            texts[index] = (struct text_segment){page_of(start), align_up(start + load->p_filesz, PAGE),
                                                 page_of(load->p_offset), false};
        for (uint32_t seen = *count; seen <= index && !atomic_compare_exchange_weak(count, &seen, index + 1);)
            continue;
    }
    return *count <= MAX_TEXTS;
}

bool texts_learn(uint64_t address)
{
    struct dl_find_object object;
    if (_dl_find_object(pointer_to(address), &object) ||
        !(object_kind(address) & (OBJECT_FAT | OBJECT_UNREAD)))
        return true;
    for (size_t i = 0; i < MAX_TEXTS; i++)
        if (owners[i] == object.dlfo_link_map)
            return true;
    /* An executable's header need not be at the start of what the loader reports. */
    const Elf64_Ehdr *header = object.dlfo_map_start;
    bool is_executable = !*object.dlfo_link_map->l_name;
    if (process.silent || !is_readable(is_executable ? getauxval(AT_PHDR) : (uint64_t)header))
        return false;
    if (is_executable)
        return add(object.dlfo_link_map, pointer_to(getauxval(AT_PHDR)), getauxval(AT_PHNUM));
    return same_bytes(header->e_ident, ELFMAG, SELFMAG) &&
           add(object.dlfo_link_map, pointer_to((uint64_t)header + header->e_phoff), header->e_phnum);
}

bool texts_touch(struct range range)
{
    bool touched = !texts_learn(range.start) || !texts_learn(range.end - 1);
    for (struct text_segment *text = texts; text < texts + MIN(*count, MAX_TEXTS); text++)
        if (text->start < range.end && range.start < text->end)
            text->touched = touched = true;
    return touched;
}

void texts_forget_unloaded(void)
{
    for (size_t i = 0; i < MIN(*count, MAX_TEXTS); i++) {
        struct dl_find_object object;
        if (texts[i].end && _dl_find_object(pointer_to(texts[i].end - PAGE), &object)) {
            texts[i] = (struct text_segment){0};
            owners[i] = NULL;
        }
    }
}
