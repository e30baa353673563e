#include "patcher/unwind.h"

#include "patcher/request.h"
#include "targets/target.h"

#include <elf.h>
#include <libunwind.h>
#include <stdlib.h>
#include <string.h>

/* libunwind exports this for its own ptrace and core dump accessors, but declares it in no header. */
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int,
                                       void *);

enum { CACHED_PAGES = 512, CACHED_RULES = 4096, MAPS_LIFE_NS = 20 * MS };

/* The usual form of .eh_frame_hdr, which every linker writes. */
struct table_header {
    uint8_t version, frames_encoding, count_encoding, table_encoding;
    int32_t frames;
    uint32_t count;
};
enum { UDATA4 = 0x03, DATAREL_SDATA4 = 0x3b, TABLE_ENTRY_SIZE = 8 };

struct object {
    struct range range;
    uint64_t table;
    uint32_t count;
};

/* Only unwind tables come through here. They never change, apart from the arena's. */
static struct {
    uint64_t addresses[CACHED_PAGES];
    uint8_t bytes[CACHED_PAGES][PAGE];
} pages;
static LIST(struct object) objects;
static struct maps maps;

static bool read_cached(uint64_t address, void *buffer, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        uint64_t page = (address + i) / PAGE * PAGE, index = page / PAGE % CACHED_PAGES;
        if (!page)
            return false;
        if (pages.addresses[index] != page)
            pages.addresses[index] = app_read(page, pages.bytes[index], PAGE) == 0 ? page : 0;
        if (!pages.addresses[index])
            return false;
        ((uint8_t *)buffer)[i] = pages.bytes[index][(address + i) % PAGE];
    }
    return true;
}

static bool read_table_header(struct object *object)
{
    struct table_header header;
    if (!object->table || app_read(object->table, &header, sizeof header) < 0 ||
        header.count_encoding != UDATA4 || header.table_encoding != DATAREL_SDATA4)
        return false;
    object->count = header.count;
    return true;
}

static uint64_t find_table(uint64_t base)
{
    Elf64_Ehdr header;
    if (!read_cached(base, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return 0;
    uint64_t bias = 0;
    for (size_t i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        if (!read_cached(base + header.e_phoff + i * sizeof segment, &segment, sizeof segment))
            break;
        if (segment.p_type == PT_LOAD && segment.p_offset == 0)
            bias = base - segment.p_vaddr;
        if (segment.p_type == PT_GNU_EH_FRAME)
            return bias + segment.p_vaddr;
    }
    return 0;
}

static const struct mapping *find_mapping(uint64_t address)
{
    static uint64_t read_at;
    const struct mapping *mapping = maps_find(&maps, address);
    if ((mapping && mapping->executable) || (maps.list.count && now_ns() - read_at < MAPS_LIFE_NS))
        return mapping;
    read_at = now_ns();
    app_maps(&maps);
    return maps_find(&maps, address);
}

static struct object discover(const struct mapping *mapping)
{
    struct object object = {.range = mapping->range};
    /* With lld, several segments of a small file start in its first page; the lowest one is the base. */
    const struct mapping *first = mapping;
    while (first > maps.list.items && mapping->inode && first[-1].inode == mapping->inode)
        first--;
    object.table = find_table(first->range.start);
    if (!read_table_header(&object))
        object.table = 0;
    return object;
}

static struct object arena_object(void)
{
    static uint32_t known_count;
    const struct app_facts *facts = app_facts();
    struct object arena = {{facts->arena_code, facts->arena_data}, facts->frame_table, 0};
    if (!read_table_header(&arena))
        arena.table = 0;
    if (arena.count != known_count)
        for (size_t i = 0; i < CACHED_PAGES; i++)
            if (range_holds((struct range){arena.table / PAGE * PAGE, facts->arena_end}, pages.addresses[i]))
                pages.addresses[i] = 0;
    known_count = arena.count;
    return arena;
}

static struct object object_at(uint64_t address)
{
    if (range_holds((struct range){app_facts()->arena_code, app_facts()->arena_data}, address))
        return arena_object();
    FOR_LIST (object, objects)
        if (range_holds(object->range, address))
            return *object;
    const struct mapping *mapping = find_mapping(address);
    if (!mapping || !mapping->executable)
        return (struct object){0};
    LIST_ADD(objects, discover(mapping));
    return objects.items[objects.count - 1];
}

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info, int need_rules,
                          void *sample)
{
    struct object object = object_at(ip);
    unw_dyn_info_t table = {
        .start_ip = object.range.start,
        .end_ip = object.range.end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = object.table,
                  .table_data = object.table + sizeof(struct table_header),
                  .table_len = (uint64_t)object.count * TABLE_ENTRY_SIZE / sizeof(unw_word_t)}};
    int result =
        object.table ? UNW_OBJ(dwarf_search_unwind_table)(space, ip, &table, info, need_rules, sample) : -1;
    /* With UNW_ENOINFO, libunwind would guess from the frame pointer. */
    return result < 0 ? -UNW_EINVAL : result;
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *sample)
{
    (void)space, (void)info, (void)sample;
}

static int get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t *address, void *sample)
{
    (void)space, (void)sample;
    *address = 0;
    return -UNW_ENOINFO;
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                      void *argument)
{
    (void)space;
    const struct sample *sample = argument;
    uint64_t offset = address - sample->registers[TARGET_STACK_POINTER];
    *value = 0;
    if (write)
        return -UNW_EINVAL;
    if (offset < sample->stack_size && sample->stack_size - offset >= sizeof *value) {
        memcpy(value, sample->stack + offset, sizeof *value);
        return 0;
    }
    if (-offset <= TARGET_RED_ZONE) /* in an epilogue, the rules still name registers that have been popped */
        return 0;
    /* The rest of the stack has changed since the sample. Tables lie in files, or in the arena. */
    const struct app_facts *facts = app_facts();
    const struct mapping *mapping = maps_find(&maps, address);
    bool is_table = (mapping && (mapping->inode || mapping->executable)) ||
                    range_holds((struct range){facts->frame_table / PAGE * PAGE, facts->arena_end}, address);
    return is_table && read_cached(address, value, sizeof *value) ? 0 : -UNW_EINVAL;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write, void *sample)
{
    (void)space;
    if (write || number < 0 || number > TARGET_PROGRAM_COUNTER)
        return -UNW_EBADREG;
    *value = ((const struct sample *)sample)->registers[number];
    return 0;
}

static unw_addr_space_t current_space(void)
{
    static unw_accessors_t accessors = {.find_proc_info = find_proc_info,
                                        .put_unwind_info = put_unwind_info,
                                        .get_dyn_info_list_addr = get_dyn_info_list_addr,
                                        .access_mem = access_mem,
                                        .access_reg = access_reg};
    static unw_addr_space_t space;
    static uint64_t unload_count;
    if (!space) {
        space = unw_create_addr_space(&accessors, 0);
        unw_set_caching_policy(space, UNW_CACHE_GLOBAL);
        unw_set_cache_size(space, CACHED_RULES, 0);
    }
    if (unload_count != last_unload_count()) {
        unload_count = last_unload_count();
        unw_flush_cache(space, 0, 0);
        memset(pages.addresses, 0, sizeof pages.addresses);
        objects.count = 0;
        maps_free(&maps);
    }
    return space;
}

int unwind_sample(const struct sample *sample, uint64_t *addresses, int capacity)
{
    int count = 0;
    unw_cursor_t cursor;
    if (capacity > 0)
        addresses[count++] = sample->registers[TARGET_PROGRAM_COUNTER];
    if (!sample->stack_size || unw_init_remote(&cursor, current_space(), (void *)sample) < 0)
        return count;
    for (unw_word_t ip;
         count < capacity && unw_step(&cursor) > 0 && unw_get_reg(&cursor, UNW_REG_IP, &ip) == 0 && ip;)
        addresses[count++] = ip - 1;
    return count;
}
