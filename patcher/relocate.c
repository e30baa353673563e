#include "patcher/relocate.h"

#include "targets/target.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { GOT_ENTRY_SIZE = 16, MAX_LOADED_SIZE = 64 << 20 };

struct part {
    Elf64_Shdr header;
    bool is_loaded, is_data;
    uint64_t offset; /* in the code or the data */
};

struct target {
    Elf64_Sym symbol;
    const char *name;
    bool is_used;
    struct location location;
    uint64_t entry, stub; /* offsets in the code, or 0 */
};

struct job {
    struct bytes object;
    const struct relocator *relocator;
    struct relocated *out;
    struct refusal *why;
    struct part *parts;
    struct target *targets;
    size_t part_count, target_count, frame_part;
    uint64_t code_size;
};

static bool fail(const struct job *job, const char *problem, const char *name)
{
    return refuse(job->why, REASON_LINK_FAILED, "%s%s", problem, name);
}

static bool read_at(struct bytes bytes, uint64_t offset, void *value, size_t size)
{
    if (offset > bytes.size || size > bytes.size - offset)
        return false;
    memcpy(value, bytes.data + offset, size);
    return true;
}

static struct bytes contents(const struct job *job, size_t index)
{
    const Elf64_Shdr *header = index < job->part_count ? &job->parts[index].header : NULL;
    if (!header || header->sh_type == SHT_NOBITS)
        return (struct bytes){job->object.data, 0};
    return (struct bytes){job->object.data + header->sh_offset, header->sh_size};
}

static const char *string_at(const struct job *job, size_t table, size_t offset)
{
    struct bytes strings = contents(job, table);
    return offset < strings.size && !strings.data[strings.size - 1] ? (const char *)strings.data + offset
                                                                    : "";
}

static bool grow(const struct job *job, uint64_t *size, uint64_t alignment, uint64_t more, uint64_t *offset)
{
    if (alignment > PAGE || alignment & (alignment - 1) || more > MAX_LOADED_SIZE)
        return fail(job, "a section is too large or oddly aligned", "");
    *offset = align_up(*size, MAX(alignment, 1));
    *size = *offset + more;
    return *size <= MAX_LOADED_SIZE || fail(job, "the object is too large", "");
}

static bool lay_out_part(struct job *job, size_t index, const char *name)
{
    struct part *part = &job->parts[index];
    const Elf64_Shdr *header = &part->header;
    if (!(header->sh_flags & SHF_ALLOC) || header->sh_type == SHT_NOTE)
        return true;
    if (header->sh_flags & SHF_TLS || (header->sh_type != SHT_PROGBITS && header->sh_type != SHT_NOBITS &&
                                       !target_is_unwind_section(header->sh_type)))
        return fail(job, "unsupported section ", name);
    part->is_loaded = true;
    part->is_data =
        header->sh_flags & SHF_WRITE && strncmp(name, ".data.rel.ro", strlen(".data.rel.ro")) != 0;
    bool is_frames = strcmp(name, ".eh_frame") == 0;
    job->frame_part = is_frames && !part->is_data ? index : job->frame_part;
    /* A zero length ends the frames. */
    return grow(
        job, part->is_data ? &job->out->data_size : &job->code_size,
        MAX(header->sh_addralign, header->sh_flags & SHF_EXECINSTR || part->is_data ? TARGET_CACHE_LINE : 1),
        MIN(header->sh_size, MAX_LOADED_SIZE + 1) + (is_frames ? sizeof(uint32_t) : 0), &part->offset);
}

static bool read_parts(struct job *job)
{
    Elf64_Ehdr file;
    if (!read_at(job->object, 0, &file, sizeof file) || memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 ||
        !target_accepts_elf(&file) || file.e_type != ET_REL)
        return fail(job, "not an " TARGET_NAME " object", "");
    job->part_count = file.e_shnum;
    job->parts = allocate(job->part_count, sizeof *job->parts);
    for (size_t i = 0; i < job->part_count; i++) {
        Elf64_Shdr *header = &job->parts[i].header;
        if (file.e_shoff > job->object.size ||
            !read_at(job->object, file.e_shoff + i * sizeof *header, header, sizeof *header) ||
            (header->sh_type != SHT_NOBITS && (header->sh_offset > job->object.size ||
                                               header->sh_size > job->object.size - header->sh_offset)))
            return fail(job, "the object is truncated", "");
    }
    for (size_t i = 1; i < job->part_count; i++)
        if (!lay_out_part(job, i, string_at(job, file.e_shstrndx, job->parts[i].header.sh_name)))
            return false;
    return true;
}

static void read_targets(struct job *job)
{
    size_t index = 0;
    while (index < job->part_count && job->parts[index].header.sh_type != SHT_SYMTAB)
        index++;
    struct bytes table = contents(job, index);
    job->target_count = table.size / sizeof(Elf64_Sym);
    job->targets = allocate(job->target_count, sizeof *job->targets);
    for (size_t i = 0; i < job->target_count; i++) {
        struct target *target = &job->targets[i];
        read_at(table, i * sizeof(Elf64_Sym), &target->symbol, sizeof(Elf64_Sym));
        target->name = string_at(job, job->parts[index].header.sh_link, target->symbol.st_name);
    }
}

typedef bool (*relocation_step)(struct job *, const struct part *, const Elf64_Rela *, struct target *);

static bool each_relocation(struct job *job, relocation_step step)
{
    for (size_t i = 0; i < job->part_count; i++) {
        const Elf64_Shdr *header = &job->parts[i].header;
        if (header->sh_type != SHT_RELA || header->sh_info >= job->part_count ||
            !job->parts[header->sh_info].is_loaded)
            continue;
        Elf64_Rela entry;
        for (uint64_t at = 0; read_at(contents(job, i), at, &entry, sizeof entry); at += sizeof entry) {
            if (ELF64_R_SYM(entry.r_info) >= job->target_count)
                return fail(job, "a relocation has no symbol", "");
            if (!step(job, &job->parts[header->sh_info], &entry, &job->targets[ELF64_R_SYM(entry.r_info)]))
                return false;
        }
    }
    return true;
}

/* Resolves before anything is reserved, since the arena never takes an address back. */
static bool plan_relocation(struct job *job, const struct part *part, const Elf64_Rela *entry,
                            struct target *target)
{
    (void)part;
    size_t section = target->symbol.st_shndx;
    bool is_undefined = section == SHN_UNDEF;
    if (is_undefined ? !target->is_used &&
                           !job->relocator->resolve(target->name, &target->location, job->relocator->context)
                     : section >= job->part_count || !job->parts[section].is_loaded)
        return fail(job, "undefined symbol ", target->name);
    target->is_used = true;
    enum fixup_kind fixup = target_fixup(entry).kind;
    enum location_kind kind = target->location.kind;
    if (fixup == FIXUP_UNKNOWN || (fixup == FIXUP_THREAD_OFFSET) != (kind == LOCATION_THREAD_OFFSET) ||
        (fixup == FIXUP_TLS_PAIR) != (kind == LOCATION_TLS_PAIR))
        return fail(job, "unsupported relocation against ", target->name);
    /* Offset 0 means none; the code that has the relocation is already there. */
    job->code_size = MAX(job->code_size, 1);
    bool needs_stub = kind == LOCATION_CALL_SLOT || (fixup == FIXUP_CALL && is_undefined);
    return (!needs_stub || target->stub ||
            grow(job, &job->code_size, TARGET_CALL_STUB_SIZE, TARGET_CALL_STUB_SIZE, &target->stub)) &&
           (fixup < FIXUP_GOT || target->entry ||
            grow(job, &job->code_size, sizeof(uint64_t), GOT_ENTRY_SIZE, &target->entry));
}

static uint64_t address_of(const struct job *job, const struct part *part)
{
    const struct block *block = &job->out->linked.block;
    return (part->is_data ? block->data.start : block->code.start) + part->offset;
}

static uint8_t *bytes_of(const struct job *job, const struct part *part)
{
    return (part->is_data ? job->out->data : job->out->code) + part->offset;
}

static void place_target(struct job *job, struct target *target)
{
    struct relocated *out = job->out;
    const Elf64_Sym *symbol = &target->symbol;
    struct location *location = &target->location;
    if (symbol->st_shndx < job->part_count && job->parts[symbol->st_shndx].is_loaded) {
        location->value = address_of(job, &job->parts[symbol->st_shndx]) + symbol->st_value;
        if (*target->name && ELF64_ST_TYPE(symbol->st_info) != STT_SECTION)
            LIST_ADD(out->linked.symbols,
                     (struct symbol){format("%s", target->name),
                                     {location->value, location->value + symbol->st_size}});
    }
    if (target->stub)
        target_write_call_stub(out->code + target->stub, location->value,
                               location->kind == LOCATION_CALL_SLOT);
    if (location->kind == LOCATION_CALL_SLOT)
        location->value = out->linked.block.code.start + target->stub;
    uint64_t entry[] = {location->kind == LOCATION_TLS_PAIR ? location->module : location->value,
                        location->value};
    if (target->entry)
        memcpy(out->code + target->entry, entry, sizeof entry);
}

static bool apply_relocation(struct job *job, const struct part *part, const Elf64_Rela *entry,
                             struct target *target)
{
    struct fixup fixup = target_fixup(entry);
    if (entry->r_offset > part->header.sh_size || fixup.size > part->header.sh_size - entry->r_offset)
        return fail(job, "a relocation lies outside its section", "");
    uint8_t *field = bytes_of(job, part) + entry->r_offset;
    uint64_t code = job->out->linked.block.code.start;
    uint64_t origin =
        (fixup.kind == FIXUP_ABSOLUTE ? 0 : address_of(job, part) + entry->r_offset) - entry->r_addend;
    uint64_t address = fixup.kind >= FIXUP_GOT ? code + target->entry : target->location.value;
    return target_apply_fixup(fixup, field, address - origin) ||
           (fixup.kind == FIXUP_CALL && target->stub &&
            target_apply_fixup(fixup, field, code + target->stub - origin)) ||
           fail(job, "out of reach: ", target->name);
}

static int compare_frames(const void *left, const void *right)
{
    const struct frame *a = left, *b = right;
    return (a->code > b->code) - (a->code < b->code);
}

/* LLVM gives each FDE's code as a 32-bit distance. */
static bool list_frames(struct job *job)
{
    const struct part *part = &job->parts[job->frame_part];
    struct bytes frames = {bytes_of(job, part), part->header.sh_size};
    struct {
        uint32_t length, cie;
        int32_t code;
    } record;
    for (uint64_t at = 0; read_at(frames, at, &record, sizeof record) && record.length;
         at += sizeof record.length + record.length) {
        uint64_t address = address_of(job, part) + at;
        struct frame frame = {address + 2 * sizeof(uint32_t) + record.code, address};
        if (record.length > frames.size - at - sizeof record.length ||
            (record.cie && !range_holds(job->out->linked.block.code, frame.code)))
            return fail(job, "malformed unwind information", "");
        if (record.cie)
            LIST_ADD(job->out->frames, frame);
    }
    if (job->out->frames.count)
        qsort(job->out->frames.items, job->out->frames.count, sizeof(struct frame), compare_frames);
    return true;
}

static bool run(struct job *job)
{
    struct relocated *out = job->out;
    struct block *block = &out->linked.block;
    if (!read_parts(job))
        return false;
    read_targets(job);
    if (!each_relocation(job, plan_relocation) ||
        !job->relocator->reserve(MAX(job->code_size, 1), out->data_size, block, job->relocator->context,
                                 job->why))
        return false;
    out->code = allocate(block->code.end - block->code.start, 1);
    out->data = allocate(block->data.end - block->data.start, 1);
    for (size_t i = 0; i < job->part_count; i++) {
        const struct part *part = &job->parts[i];
        LIST_ADD(out->linked.sections, part->is_loaded ? address_of(job, part) : 0);
        if (part->is_loaded)
            memcpy(bytes_of(job, part), contents(job, i).data, contents(job, i).size);
    }
    for (size_t i = 0; i < job->target_count; i++)
        place_target(job, &job->targets[i]);
    return each_relocation(job, apply_relocation) && (!job->frame_part || list_frames(job));
}

bool relocate(struct bytes object, const struct relocator *relocator, struct relocated *relocated,
              struct refusal *why)
{
    *relocated = (struct relocated){0};
    struct job job = {.object = object, .relocator = relocator, .out = relocated, .why = why};
    bool done = run(&job);
    free(job.parts);
    free(job.targets);
    return done;
}

void linked_free(struct linked *linked)
{
    FOR_LIST (symbol, linked->symbols)
        free((char *)symbol->name);
    free(linked->symbols.items);
    free(linked->sections.items);
    *linked = (struct linked){.block = linked->block};
}

uint64_t linked_address(const struct linked *linked, const char *name)
{
    FOR_LIST (symbol, linked->symbols)
        if (strcmp(symbol->name, name) == 0)
            return symbol->range.start;
    return 0;
}

void relocated_free(struct relocated *relocated)
{
    linked_free(&relocated->linked);
    free(relocated->code);
    free(relocated->data);
    free(relocated->frames.items);
}
