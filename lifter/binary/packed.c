#include "lifter/binary/packed.h"

#include "common/base/demangle.h"
#include "targets/target.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

/* What a frame may claim, so that a few corrupt bytes cannot ask for all memory. */
enum { MAX_UNPACKED = 1 << 30, MAX_RATIO = 1 << 12 };

struct section {
    const uint8_t *bytes;
    uint64_t address, size;
};

/* What the entries say of one symbol of a catalog. */
struct place {
    const char *name;
    uint64_t defined, used;
    bool is_defined, is_used;
};

struct packed_unit {
    uint64_t address; /* the first field, for by_address() */
    struct section bitcode;
    struct format_symbol *catalog;
    struct place *places;
    size_t symbol_count;
};

struct code {
    uint64_t address, size;
};

struct reader {
    struct section modules, entries, code, far_code;
    range_list stubs; /* the PLT: an address in it says only that the symbol is elsewhere */
    LIST(struct code) functions;
    uint64_t tls_size;
};

static int by_address(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static uint64_t read_signed(const uint8_t *bytes, size_t size)
{
    uint64_t value = 0, sign = 1ULL << (8 * size - 1);
    memcpy(&value, bytes, size);
    return (value ^ sign) - sign;
}

static void find_sections(Elf *elf, struct reader *reader)
{
    size_t names = 0, segments = 0;
    if (elf_getshdrstrndx(elf, &names) || elf_getphdrnum(elf, &segments))
        return;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (!name)
            continue;
        if (!strncmp(name, ".plt", 4) || !strcmp(name, ".iplt"))
            LIST_ADD(reader->stubs, (struct range){header.sh_addr, header.sh_addr + header.sh_size});
        struct section *wanted = !strcmp(name, FORMAT_MODULES)    ? &reader->modules
                                 : !strcmp(name, FORMAT_ENTRIES)  ? &reader->entries
                                 : !strcmp(name, FORMAT_CODE)     ? &reader->code
                                 : !strcmp(name, FORMAT_FAR_CODE) ? &reader->far_code
                                                                  : NULL;
        Elf_Data *data = wanted ? elf_rawdata(section, NULL) : NULL;
        if (data && data->d_buf)
            *wanted = (struct section){data->d_buf, header.sh_addr, data->d_size};
    }
    GElf_Phdr segment;
    for (size_t i = 0; i < segments && gelf_getphdr(elf, (int)i, &segment); i++)
        if (segment.p_type == PT_TLS)
            reader->tls_size = align_up(segment.p_memsz, segment.p_align ? segment.p_align : 1);
}

void *packed_unpack(const void *frame, size_t frame_size, size_t *size)
{
    *size = ZSTD_getFrameContentSize(frame, frame_size);
    if (*size > MAX_UNPACKED || *size / MAX_RATIO > frame_size)
        return NULL;
    void *bytes = allocate(*size, 1);
    if (ZSTD_decompress(bytes, *size, frame, frame_size) == *size)
        return bytes;
    free(bytes);
    return NULL;
}

static bool read_catalog(struct packed_unit *unit, struct section frame)
{
    size_t size = 0;
    unit->catalog = packed_unpack(frame.bytes, frame.size, &size);
    if (!unit->catalog || unit->symbol_count > size / sizeof *unit->catalog)
        return false;
    unit->places = allocate(unit->symbol_count, sizeof *unit->places);
    const char *name = (char *)(unit->catalog + unit->symbol_count), *end = (char *)unit->catalog + size;
    for (size_t i = 0; i < unit->symbol_count; i++) {
        const char *last = memchr(name, 0, end - name);
        if (!last || unit->catalog[i].function >= unit->symbol_count)
            return false;
        unit->places[i].name = name;
        name = last + 1;
    }
    return name == end;
}

static bool read_modules(struct section all, struct packed *packed, struct refusal *why)
{
    for (uint64_t at = 0; at < all.size;) {
        struct format_module header;
        if (all.size - at < sizeof header || memcmp(all.bytes + at, FORMAT_MAGIC, sizeof header.magic) != 0)
            return refuse(why, REASON_CORRUPT_IR, "no header for module %zu", packed->module_count);
        memcpy(&header, all.bytes + at, sizeof header);
        if (header.version != FORMAT_VERSION)
            return refuse(why, header.version > FORMAT_VERSION ? REASON_NEWER_IR : REASON_CORRUPT_IR,
                          "plugin format %u", header.version);
        uint64_t catalog = at + sizeof header, bitcode = catalog + header.catalog_size;
        if (bitcode + header.bitcode_size > all.size)
            return refuse(why, REASON_CORRUPT_IR, "module %zu is cut short", packed->module_count);
        LIST_ADD(packed->units, (struct packed_unit){.address = all.address + at,
                                                     .bitcode = {all.bytes + bitcode, 0, header.bitcode_size},
                                                     .symbol_count = header.symbol_count});
        if (!read_catalog(&packed->units.items[packed->module_count],
                          (struct section){all.bytes + catalog, 0, header.catalog_size}))
            return refuse(why, REASON_CORRUPT_IR, "the catalog of module %zu", packed->module_count);
        packed->module_count++;
        at = bitcode + header.bitcode_size;
    }
    return true;
}

static void read_code(struct reader *reader, struct section table, size_t width)
{
    for (uint64_t at = 0; at + width + 4 <= table.size; at += width + 4)
        LIST_ADD(reader->functions, (struct code){table.address + at + read_signed(table.bytes + at, width),
                                                  (uint32_t)read_signed(table.bytes + at + width, 4)});
}

/* An undefined weak symbol has no address. */
static bool is_in_file(const struct reader *reader, uint64_t address)
{
    for (size_t i = 0; i < reader->stubs.count; i++)
        if (range_holds(reader->stubs.items[i], address))
            return false;
    return address;
}

/* `field` is the address of the entry's value. */
static bool read_entry(const struct reader *reader, struct format_entry entry, uint64_t field,
                       struct place *place)
{
    uint64_t address = field + entry.value;
    if (entry.form != FORMAT_DEFINED && !target_read_entry(entry, field, reader->tls_size, &address))
        return entry.form <= FORMAT_LOADED_TLS;
    if (entry.form == FORMAT_DEFINED || entry.form == FORMAT_DEFINED_TLS)
        place->defined = address, place->is_defined = true;
    else if (entry.form == FORMAT_LOADED_TLS || is_in_file(reader, address))
        place->used = address, place->is_used = true;
    return true;
}

static bool read_entries(const struct reader *reader, struct packed *packed, struct refusal *why)
{
    struct format_entry entry;
    if (reader->entries.size % sizeof entry)
        return refuse(why, REASON_CORRUPT_IR, "the address table is cut short");
    for (uint64_t at = 0; at < reader->entries.size; at += sizeof entry) {
        memcpy(&entry, reader->entries.bytes + at, sizeof entry);
        uint64_t address = reader->entries.address + at, module = address + entry.module;
        struct packed_unit *unit =
            bsearch(&module, packed->units.items, packed->units.count, sizeof *unit, by_address);
        if (!unit || entry.symbol >= unit->symbol_count ||
            !read_entry(reader, entry, address + offsetof(struct format_entry, value),
                        &unit->places[entry.symbol]))
            return refuse(why, REASON_CORRUPT_IR, "entry %zu of the address table", at / sizeof entry);
    }
    return true;
}

static void add_symbol(const struct reader *reader, struct packed *packed, struct packed_symbol symbol)
{
    if (symbol.is_function && reader->functions.count) {
        const struct code *code = bsearch(&symbol.address, reader->functions.items, reader->functions.count,
                                          sizeof *code, by_address);
        symbol.size = code ? code->size : 0;
    }
    LIST_ADD(packed->symbols, symbol);
}

static void list_module(const struct reader *reader, struct packed *packed, size_t module)
{
    const struct packed_unit *unit = &packed->units.items[module];
    for (size_t i = 0; i < unit->symbol_count; i++) {
        const struct format_symbol *listed = &unit->catalog[i];
        const struct place *place = &unit->places[i], *function = &unit->places[listed->function];
        if (listed->flags & FORMAT_LOOP) {
            if (place->is_defined && function->is_defined)
                LIST_ADD(packed->loops,
                         (struct packed_loop){function->defined, place->defined, place->name, module,
                                              listed->depth, listed->line, listed->flags & FORMAT_DISPATCH});
            continue;
        }
        if (listed->flags & FORMAT_FORTRAN)
            demangle_note_fortran(place->name);
        struct packed_symbol symbol = {.name = place->name,
                                       .address = place->used,
                                       .module = module,
                                       .is_function = listed->flags & FORMAT_FUNCTION,
                                       .is_local = listed->flags & FORMAT_LOCAL,
                                       .is_thread_local = listed->flags & FORMAT_THREAD_LOCAL};
        /* A weak definition that lost to another is dead: the name means the winner. */
        symbol.is_defined = place->is_defined && (!place->is_used || place->used == place->defined);
        if (symbol.is_defined)
            symbol.address = place->defined, symbol.is_ifunc = listed->flags & FORMAT_IFUNC;
        if (symbol.is_defined || place->is_used)
            add_symbol(reader, packed, symbol);
    }
}

bool packed_open(Elf *elf, struct packed *packed, struct refusal *why)
{
    struct reader reader = {0};
    *packed = (struct packed){0};
    find_sections(elf, &reader);
    bool valid = reader.modules.size
                     ? read_modules(reader.modules, packed, why) && read_entries(&reader, packed, why)
                     : refuse(why, REASON_NO_IR, "%s", "");
    if (valid) {
        read_code(&reader, reader.code, 4);
        read_code(&reader, reader.far_code, 8);
        if (reader.functions.count)
            qsort(reader.functions.items, reader.functions.count, sizeof(struct code), by_address);
        for (size_t module = 0; module < packed->module_count; module++)
            list_module(&reader, packed, module);
    } else {
        packed_close(packed);
    }
    free(reader.stubs.items);
    free(reader.functions.items);
    return valid;
}

void packed_close(struct packed *packed)
{
    FOR_LIST (unit, packed->units) {
        free(unit->catalog);
        free(unit->places);
    }
    free(packed->units.items);
    free(packed->symbols.items);
    free(packed->loops.items);
    *packed = (struct packed){0};
}

void *packed_module(const struct packed *packed, size_t module, size_t *size, struct refusal *why)
{
    struct section frame = packed->units.items[module].bitcode;
    void *bitcode = packed_unpack(frame.bytes, frame.size, size);
    if (!bitcode)
        refuse(why, REASON_CORRUPT_IR, "module %zu fails its checksum", module);
    return bitcode;
}
