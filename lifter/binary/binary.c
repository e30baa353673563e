#include "lifter/binary/binary.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { VERSION_HIDDEN = 0x8000 };

#define FOR_SECTIONS(section, binary)                                  \
    for (Elf_Scn *section = elf_nextscn((binary)->elf, NULL); section; \
         section = elf_nextscn((binary)->elf, section))

static struct bytes contents(Elf_Scn *section)
{
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    return data && data->d_buf ? (struct bytes){data->d_buf, data->d_size} : (struct bytes){0};
}

static const Elf64_Shdr *header_of(Elf_Scn *section)
{
    static const Elf64_Shdr none;
    const Elf64_Shdr *header = elf64_getshdr(section);
    return header ? header : &none;
}

static Elf_Scn *section_of_type(const struct binary *binary, uint32_t type)
{
    FOR_SECTIONS (section, binary)
        if (header_of(section)->sh_type == type)
            return section;
    return NULL;
}

static const char *string_at(const struct binary *binary, size_t table, size_t offset)
{
    const char *text = elf_strptr(binary->elf, table, offset);
    return text ? text : "";
}

static const char *section_name(const struct binary *binary, Elf_Scn *section)
{
    size_t table = 0;
    return elf_getshdrstrndx(binary->elf, &table) ? ""
                                                  : string_at(binary, table, header_of(section)->sh_name);
}

struct bytes binary_section(const struct binary *binary, const char *name)
{
    FOR_SECTIONS (section, binary)
        if (strcmp(section_name(binary, section), name) == 0)
            return contents(section).data ? contents(section) : (struct bytes){(const uint8_t *)"", 0};
    return (struct bytes){0};
}

/* Had libelf failed to map the file, its copy would not start on a page, and the kernel would refuse. */
void binary_drop_pages(const struct binary *binary)
{
    madvise((void *)binary->file.data, binary->file.size, MADV_DONTNEED);
}

const Elf64_Phdr *binary_segment(const struct binary *binary, uint32_t type)
{
    for (size_t i = 0; i < binary->segment_count; i++)
        if (binary->segments[i].p_type == type)
            return &binary->segments[i];
    return NULL;
}

static bool fits(uint64_t offset, uint64_t size, uint64_t limit)
{
    return offset <= limit && size <= limit - offset;
}

/* From `address` to the end of its segment, which has at least `size` bytes left. */
static struct bytes bytes_from(const struct binary *binary, uint64_t address, uint64_t size)
{
    for (const Elf64_Phdr *load = binary->segments; load < binary->segments + binary->segment_count; load++) {
        uint64_t offset = address - load->p_vaddr;
        if (load->p_type == PT_LOAD && fits(offset, size, load->p_filesz))
            return (struct bytes){binary->file.data + load->p_offset + offset, load->p_filesz - offset};
    }
    return (struct bytes){0};
}

const uint8_t *binary_bytes(const struct binary *binary, uint64_t address, uint64_t size)
{
    return bytes_from(binary, address, size).data;
}

const uint8_t *binary_constant_bytes(const struct binary *binary, uint64_t address, uint64_t size)
{
    FOR_LIST (section, binary->constant_sections)
        if (fits(address - section->range.start, size, section->range.end - section->range.start))
            return section->data + (address - section->range.start);
    return NULL;
}

uint64_t binary_jump_slot(const struct binary *binary, uint64_t address)
{
    return target_plt_slot(bytes_from(binary, address, 1), address);
}

static void read_symbols(struct binary *binary, uint32_t table_type)
{
    Elf_Scn *section = section_of_type(binary, table_type);
    struct bytes table = contents(section), versions = {0};
    if (table_type == SHT_DYNSYM)
        versions = contents(section_of_type(binary, SHT_GNU_versym));
    const char *file = "";
    uint32_t group = 0;
    for (size_t i = 0; i < table.size / sizeof(Elf64_Sym); i++) {
        const Elf64_Sym *symbol = (const Elf64_Sym *)table.data + i;
        uint8_t type = ELF64_ST_TYPE(symbol->st_info), binding = ELF64_ST_BIND(symbol->st_info);
        const char *name = string_at(binary, header_of(section)->sh_link, symbol->st_name);
        if (type == STT_FILE) {
            file = name;
            group++;
        } else if (*name && symbol->st_shndx != SHN_UNDEF && type != STT_SECTION) {
            LIST_ADD(
                binary->definitions,
                (struct definition){
                    .name = name,
                    .address = symbol->st_value,
                    .size = symbol->st_size,
                    .file = binding == STB_LOCAL ? file : "",
                    .group = binding == STB_LOCAL ? group : 0,
                    .section = symbol->st_shndx,
                    .type = type,
                    .binding = binding,
                    .is_hidden = binding == STB_LOCAL && ELF64_ST_VISIBILITY(symbol->st_other) != STV_DEFAULT,
                    .is_old_version = i < versions.size / sizeof(Elf64_Versym) &&
                                      ((const Elf64_Versym *)versions.data)[i] & VERSION_HIDDEN,
                    .is_exported = table_type == SHT_DYNSYM,
                });
        }
    }
}

static void read_packed_symbols(struct binary *binary)
{
    if (!packed_open(binary->elf, &binary->packed, &binary->not_packed)) {
        binary->packed = (struct packed){0};
        return;
    }
    binary->not_packed.reason = REASON_NONE;
    FOR_LIST (symbol, binary->packed.symbols) {
        uint8_t type = symbol->is_thread_local ? STT_TLS : symbol->is_function ? STT_FUNC : STT_OBJECT;
        LIST_ADD(binary->definitions,
                 (struct definition){.name = symbol->name,
                                     .address = symbol->address,
                                     .size = symbol->size,
                                     .file = "",
                                     .type = symbol->is_ifunc ? STT_GNU_IFUNC : type,
                                     .binding = symbol->is_local ? STB_LOCAL : STB_GLOBAL,
                                     .packed = symbol});
    }
}

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_functions(const void *left, const void *right)
{
    const struct definition *a = *(struct definition *const *)left, *b = *(struct definition *const *)right;
    if (a->address != b->address)
        return compare_numbers(a->address, b->address);
    bool a_is_versioned = strchr(a->name, '@'), b_is_versioned = strchr(b->name, '@');
    return a_is_versioned != b_is_versioned ? a_is_versioned - b_is_versioned : (a > b) - (a < b);
}

size_t binary_function_before(const struct binary *binary, uint64_t address)
{
    struct definition *const *functions = binary->functions.items;
    size_t low = 0, high = binary->functions.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (functions[middle]->address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    while (low > 1 && functions[low - 2]->address == functions[low - 1]->address)
        low--;
    return low - 1;
}

/* The length of the function's name, in that of a part; else 0. A numbered .cold is a function of its own. */
static size_t stem_of_part(const struct definition *symbol)
{
    const char *suffix = symbol->binding == STB_LOCAL && symbol->size ? strrchr(symbol->name, '.') : NULL;
    if (suffix && strcmp(suffix, ".cold") != 0 && strcmp(suffix, ".eh") != 0)
        suffix = strstr(symbol->name, ".__part.");
    return suffix ? suffix - symbol->name : 0;
}

static int compare_ranges(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    return (a->start >= b->end) - (b->start >= a->end);
}

static bool add_part(struct binary *binary, const struct definition *part)
{
    struct name stem = {part->name, stem_of_part(part)};
    if (!stem.length)
        return false;
    const struct definition *whole = NULL;
    FOR_NAMED (i, binary_definitions(binary), stem) {
        const struct definition *symbol = &binary->definitions.items[i];
        if (symbol->type == STT_FUNC && (symbol->group == part->group || (!whole && !*symbol->file)))
            whole = symbol;
    }
    if (whole)
        LIST_ADD(binary->parts, (struct part){{part->address, part->address + part->size}, whole->address});
    return whole;
}

static void list_functions(struct binary *binary)
{
    FOR_LIST (symbol, binary->definitions) {
        bool is_part = (symbol->type == STT_FUNC || symbol->type == STT_NOTYPE) && !symbol->packed &&
                       add_part(binary, symbol);
        if (!is_part && symbol->type == STT_FUNC && symbol->size &&
            (!symbol->packed || symbol->packed->is_defined))
            LIST_ADD(binary->functions, symbol);
    }
    if (binary->functions.count)
        qsort((void *)binary->functions.items, binary->functions.count, sizeof(void *), compare_functions);
    if (binary->parts.count)
        qsort(binary->parts.items, binary->parts.count, sizeof(struct part), compare_ranges);
}

uint64_t binary_gather(const struct binary *binary, uint64_t address)
{
    struct range byte = {address, address + 1};
    const struct part *part = binary->parts.count ? bsearch(&byte, binary->parts.items, binary->parts.count,
                                                            sizeof *part, compare_ranges)
                                                  : NULL;
    return part ? part->function : address;
}

uint64_t binary_dynamic(const struct binary *binary, int64_t tag)
{
    struct bytes table = contents(section_of_type(binary, SHT_DYNAMIC));
    for (size_t i = 0; i < table.size / sizeof(Elf64_Dyn); i++) {
        const Elf64_Dyn *entry = (const Elf64_Dyn *)table.data + i;
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    }
    return 0;
}

static bool is_whole(struct binary *binary, const Elf64_Ehdr *header)
{
    uint64_t size = binary->file.size;
    binary->segments = elf64_getphdr(binary->elf);
    if (!binary->segments || header->e_shoff % _Alignof(Elf64_Shdr) ||
        elf_getphdrnum(binary->elf, &binary->segment_count) ||
        !fits(header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), size))
        return false;
    for (const Elf64_Phdr *load = binary->segments; load < binary->segments + binary->segment_count; load++)
        if (load->p_type == PT_LOAD && load->p_filesz && !fits(load->p_offset, load->p_filesz, size))
            return false;
    FOR_SECTIONS (section, binary) {
        const Elf64_Shdr *fields = header_of(section);
        if (fields->sh_type != SHT_NOBITS && !fits(fields->sh_offset, fields->sh_size, size))
            return false;
    }
    return true;
}

static const char *check_file(struct binary *binary)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)binary->file.data;
    if (!header || binary->file.size < SELFMAG || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return "not an ELF file";
    if (binary->file.size < sizeof *header)
        return "truncated or corrupt";
    if (!target_accepts_elf(header))
        return "not built for " TARGET_NAME;
    if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
        return "not a linked program or shared library";
    binary->is_movable = header->e_type == ET_DYN;
    bool is_aligned = (header->e_shoff | header->e_phoff) % sizeof(Elf64_Off) == 0;
    return is_aligned && is_whole(binary, header) ? NULL : "truncated or corrupt";
}

const char *binary_open(struct binary *binary, int fd)
{
    *binary = (struct binary){0};
    if (fstat(fd, &binary->status) || !S_ISREG(binary->status.st_mode))
        return "not a regular file";
    elf_version(EV_CURRENT);
    binary->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    binary->file.data = (const uint8_t *)elf_rawfile(binary->elf, &binary->file.size);
    const char *problem = binary->elf ? check_file(binary) : "truncated or corrupt";
    if (problem) {
        elf_end(binary->elf);

        *binary = (struct binary){0};
        return problem;
    }
    binary->is_program = !binary->is_movable || binary_dynamic(binary, DT_FLAGS_1) & DF_1_PIE;
    binary->has_symbol_table = section_of_type(binary, SHT_SYMTAB);
    FOR_SECTIONS (section, binary) {
        const Elf64_Shdr *header = header_of(section);
        bool is_constant = !(header->sh_flags & (SHF_WRITE | SHF_EXECINSTR)) ||
                           strcmp(section_name(binary, section), ".data.rel.ro") == 0;
        const uint8_t *data = binary_bytes(binary, header->sh_addr, header->sh_size);
        if (header->sh_type == SHT_PROGBITS && header->sh_flags & SHF_ALLOC && is_constant && data &&
            !strstr(section_name(binary, section), "eh_frame"))
            LIST_ADD(binary->constant_sections,
                     (struct section){{header->sh_addr, header->sh_addr + header->sh_size}, data});
    }
    read_packed_symbols(binary);
    read_symbols(binary, SHT_SYMTAB);
    read_symbols(binary, SHT_DYNSYM);
    list_functions(binary);
    return NULL;
}

/* lld lists an old version in the symbol table under the plain name. */
static void mark_old_version(struct binary *binary, const struct definition *old)
{
    struct definition *symbols = binary->definitions.items;
    FOR_NAMED (i, &binary->definition_names, name_of(old->name))
        if (symbols[i].address == old->address && symbols[i].is_exported && !symbols[i].is_old_version)
            return;
    FOR_NAMED (i, &binary->definition_names, name_of(old->name))
        symbols[i].is_old_version |= symbols[i].address == old->address && !symbols[i].packed;
}

const struct names *binary_definitions(struct binary *binary)
{
    if (binary->definition_names.entries.count)
        return &binary->definition_names;
    FOR_LIST (symbol, binary->definitions)
        names_add(&binary->definition_names, name_of(symbol->name));
    FOR_LIST (symbol, binary->definitions)
        if (symbol->is_old_version && symbol->is_exported)
            mark_old_version(binary, symbol);

    return &binary->definition_names;
}

static void visit_relocations(struct binary *binary, void (*visit)(struct binary *, const Elf64_Rela *))
{
    FOR_SECTIONS (section, binary) {
        if (header_of(section)->sh_type != SHT_RELA || !(header_of(section)->sh_flags & SHF_ALLOC))
            continue;
        struct bytes table = contents(section);
        for (size_t i = 0; i < table.size / sizeof(Elf64_Rela); i++)
            visit(binary, (const Elf64_Rela *)table.data + i);
    }
}

static void add_relocation(struct binary *binary, const Elf64_Rela *entry)
{
    if (target_slot_kind(entry) != SLOT_RELATIVE)
        LIST_ADD(binary->relocations, (struct relocation){.slot = entry->r_offset,
                                                          .addend = entry->r_addend,
                                                          .kind = target_slot_kind(entry),
                                                          .symbol = ELF64_R_SYM(entry->r_info)});
}

const struct names *binary_relocations(struct binary *binary)
{
    if (binary->has_relocations)
        return &binary->relocation_names;
    binary->has_relocations = true;
    visit_relocations(binary, add_relocation);
    Elf_Scn *section = section_of_type(binary, SHT_DYNSYM);
    struct bytes table = contents(section);
    FOR_LIST (relocation, binary->relocations) {
        if (relocation->symbol && relocation->symbol < table.size / sizeof(Elf64_Sym)) {
            const Elf64_Sym *symbol = (const Elf64_Sym *)table.data + relocation->symbol;
            relocation->name = string_at(binary, header_of(section)->sh_link, symbol->st_name);
            relocation->canonical = symbol->st_shndx == SHN_UNDEF ? symbol->st_value : 0;
        }
        names_add(&binary->relocation_names, name_of(relocation->name ? relocation->name : ""));
    }
    return &binary->relocation_names;
}

static void add_pointer(struct binary *binary, const Elf64_Rela *entry)
{
    LIST_ADD(binary->pointers, *entry);
}

static int compare_pointers(const void *a, const void *b)
{
    return compare_numbers(((const Elf64_Rela *)a)->r_offset, ((const Elf64_Rela *)b)->r_offset);
}

bool binary_pointer(struct binary *binary, uint64_t address, uint64_t *value)
{
    if (!binary->pointers.count) {
        add_pointer(binary, &(Elf64_Rela){.r_offset = UINT64_MAX});
        visit_relocations(binary, add_pointer);
        qsort(binary->pointers.items, binary->pointers.count, sizeof(Elf64_Rela), compare_pointers);
    }
    const Elf64_Rela *entry = bsearch(&(Elf64_Rela){.r_offset = address}, binary->pointers.items,
                                      binary->pointers.count, sizeof *entry, compare_pointers);
    const uint8_t *stored = binary_bytes(binary, address, sizeof *value);
    if (entry)
        *value = entry->r_addend;
    else if (stored)
        memcpy(value, stored, sizeof *value);
    return entry ? target_slot_kind(entry) == SLOT_RELATIVE : stored != NULL;
}
