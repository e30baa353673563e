#include "lifter/binary/marks.h"

#include "common/base/options.h"
#include "lifter/binary/place.h"
#include "patcher/app.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define SECTION "autojit_marks"

struct record {
    uint8_t version, kind;
    uint16_t alignment;
    uint32_t size;
    uint64_t text;
    _Alignas(16) uint64_t first;
    _Alignas(16) uint64_t second;
};

enum { MAX_MARKS = 4096, MAX_TEXT = 1024 };

static struct marks marks;
static LIST(struct image *) images_read;

static const Elf64_Shdr *find_section(Elf *elf)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names))
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        const char *name = header ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (name && strcmp(name, SECTION) == 0)
            return header;
    }
    return NULL;
}

static const char *read_text(struct binary *binary, uint64_t slot)
{
    uint64_t address;
    const uint8_t *last = NULL;
    if (binary_pointer(binary, slot, &address))
        for (size_t size = 1; size <= MAX_TEXT && (last = binary_bytes(binary, address, size)); size++)
            if (!last[size - 1])
                return (const char *)last;
    return NULL;
}

static const char *symbol_of_slot(struct binary *binary, uint64_t slot)
{
    binary_relocations(binary);
    FOR_LIST (relocation, binary->relocations)
        if (relocation->slot == slot)
            return relocation->name;
    return NULL;
}

static uint64_t own_definition(struct binary *binary, const char *name)
{
    FOR_NAMED (i, binary_definitions(binary), name_of(name))
        if (binary->definitions.items[i].is_exported)
            return binary->definitions.items[i].address;
    return 0;
}

/* The loader fills in a function that is exported or imported; a program that is not movable has the address
   of its own PLT entry there. */
static struct marked read_function(struct image *image, uint64_t slot)
{
    struct binary *binary = &image->binary;
    struct place place = {PLACE_DIRECT, image, 0, 0};
    if (!binary_pointer(binary, slot, &place.offset))
        place = (struct place){PLACE_SLOT, image, slot, 0};
    else if (!image_function(image, place.offset))
        slot = binary_jump_slot(binary, place.offset);
    const char *symbol = place.kind == PLACE_SLOT || slot ? symbol_of_slot(binary, slot) : NULL;
    uint64_t address = image->is_live ? place_destination(place, symbol ? symbol : "")
                       : symbol       ? own_definition(binary, symbol)
                                      : place.offset;
    const struct function *function = image->is_live ? function_at(address) : image_function(image, address);
    return function && address && function->code.start == address ? (struct marked){function, function->name}
                                                                  : (struct marked){NULL, symbol};
}

static void add_mark(struct image *image, uint64_t address, const struct record *record)
{
    struct mark *mark = allocate(1, sizeof *mark);
    *mark = (struct mark){.image = image, .text = ""};
    LIST_ADD(marks.list, mark);
    const char *text = read_text(&image->binary, address + offsetof(struct record, text));
    if (!text || record->version != AUTOJIT_MARK_VERSION || record->kind > AUTOJIT_MARK_DIGEST)
        return;
    *mark = (struct mark){image,
                          record->kind,
                          text,
                          record->size,
                          record->alignment,
                          read_function(image, address + offsetof(struct record, first)),
                          read_function(image, address + offsetof(struct record, second)),
                          {0}};
    if (mark->kind != AUTOJIT_MARK_SPECIALIZE)
        return;
    char *rest = mark->hot.pattern = format("%s", text);
    for (char *argument; (argument = strsep(&rest, ", "));)
        if (*argument)
            LIST_ADD(mark->hot.arguments, argument);
}

static void read_marks(struct image *image)
{
    const Elf64_Shdr *section = image->binary.elf ? find_section(image->binary.elf) : NULL;
    const uint8_t *bytes = section ? binary_bytes(&image->binary, section->sh_addr, section->sh_size) : NULL;
    size_t limit = marks.list.count + MAX_MARKS;
    for (uint64_t at = 0;
         bytes && at + sizeof(struct record) <= section->sh_size && marks.list.count < limit;) {
        struct record record;
        memcpy(&record, bytes + at, sizeof record);
        /* A linker may pad between objects. */
        if (record.version)
            add_mark(image, section->sh_addr + at, &record);
        at += record.version ? sizeof record : _Alignof(struct record);
    }
}

const struct marks *marks_add(struct image *image)
{
    /* An image that was unloaded has lost its file. */
    size_t kept = 0;
    FOR_LIST (mark, marks.list)
        if ((*mark)->image->fd >= 0)
            marks.list.items[kept++] = *mark;
    marks.list.count = kept;
    bool is_new = image && image->fd >= 0;
    FOR_LIST (known, images_read)
        is_new &= *known != image;
    if (is_new) {
        LIST_ADD(images_read, image);
        read_marks(image);
    }
    return &marks;
}

/* Much cheaper than opening it as an image, which every start would pay for each library. */
static bool file_has_marks(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    bool found = elf && find_section(elf);
    elf_end(elf);
    close(fd);
    return found;
}

const struct marks *marks_load(void)
{
    struct maps maps = {0};
    app_maps(&maps);
    FOR_LIST (mapping, maps.list) {
        bool has_marks = mapping->executable && mapping->inode && file_has_marks(mapping->path);
        const struct function *function = has_marks ? function_at(mapping->range.start) : NULL;
        if (function)
            marks_add(function->image);
    }
    maps_free(&maps);
    return marks_add(NULL);
}

/* A loop stands for its function. */
static const struct mark *find_mark(const struct function *function, unsigned kind)
{
    const struct marks *all = marks_add(function->image);
    FOR_LIST (mark, all->list) {
        const struct function *marked = (*mark)->first.function;
        if ((*mark)->kind == kind && marked && marked->image == function->image &&
            marked->code.start == function->code.start)
            return *mark;
    }
    return NULL;
}

const struct hot_rule *function_hot_rule(const struct function *function)
{
    /* A loop's arguments are not its function's. */
    static const struct hot_rule any_values;
    const struct hot_rule *rule = config_hot(function->name);
    const struct mark *mark = rule ? NULL : find_mark(function, AUTOJIT_MARK_SPECIALIZE);
    return !mark ? rule : function->loop ? &any_values : &mark->hot;
}

bool function_is_excluded(const struct function *function)
{
    return config_never(function->name) || find_mark(function, AUTOJIT_MARK_NEVER);
}

bool function_is_fusible(const struct function *function)
{
    return options.fusion && function && find_mark(function, AUTOJIT_MARK_STEP);
}
