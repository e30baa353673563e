#include "common/base/demangle.h"
#include "common/base/text.h"
#include "lifter/binary/devices.h"
#include "lifter/binary/image.h"
#include "patcher/app.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>
#include <xxhash.h>

/* Samples in the vDSO or in generated code would otherwise each read the maps again. */
enum { MAPS_LIFETIME = 100 * MS };

static struct images known;
static struct maps maps;
static uint64_t maps_read_at;

static struct image *image_new(const char *path)
{
    struct image *image = allocate(1, sizeof *image);
    image->path = format("%s", path);
    image->fd = -1;
    image->nameless = (struct function){.image = image, .name = basename(image->path)};
    return image;
}

/* Without O_NONBLOCK, a FIFO in the file's place would hang us. */
static int open_file(const char *path)
{
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

struct image *image_open_file(const char *path, const char **problem)
{
    struct binary binary;
    int fd = open_file(path);
    *problem = fd < 0 ? strerror(errno) : binary_open(&binary, fd);
    if (*problem) {
        close(fd);
        return NULL;
    }
    struct image *image = image_new(path);
    image->fd = fd;
    image->binary = binary;
    image->is_permanent = true;
    return image;
}

/* The keeper reaches the program even after its file is deleted or replaced. */
static int open_mapped_file(const struct mapping *mapping)
{
    for (int attempt = 0; attempt < 2; attempt++) {
        struct stat status;
        int fd = attempt == 0 ? open_file(mapping->path) : app_open(APP_PROGRAM);
        if (fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == mapping->inode)
            return fd;
        if (fd >= 0)
            close(fd);
    }
    return -1;
}

static bool locate(struct image *image, const struct mapping *mapping)
{
    struct range span = {UINT64_MAX, 0};
    bool found = false;
    for (size_t i = 0; i < image->binary.segment_count; i++) {
        const Elf64_Phdr *load = &image->binary.segments[i];
        if (load->p_type != PT_LOAD)
            continue;
        span = (struct range){MIN(span.start, load->p_vaddr), MAX(span.end, load->p_vaddr + load->p_memsz)};
        struct range pages = {load->p_offset / PAGE * PAGE, load->p_offset + load->p_filesz};
        if (!found && load->p_flags & PF_X && range_holds(pages, mapping->offset)) {
            image->base = mapping->range.start - mapping->offset + load->p_offset - load->p_vaddr;
            found = true;
        }
    }
    if (found)
        image->span =
            (struct range){image->base + span.start / PAGE * PAGE, image->base + align_up(span.end, PAGE)};
    return found;
}

static struct image *known_image_at(uint64_t address)
{
    FOR_LIST (image, known.list)
        if (range_holds((*image)->span, address))
            return *image;
    return NULL;
}

static struct image_id identify_contents(const struct binary *binary)
{
    return (struct image_id){binary->file.size, XXH3_64bits(binary->file.data, binary->file.size)};
}

static struct image *image_of(const struct mapping *mapping)
{
    if (!mapping || !mapping->executable || *mapping->path != '/' || mapping->shared)
        return NULL;
    struct image *image = known_image_at(mapping->range.start);
    if (image)
        return image;
    image = image_new(mapping->path);
    image->is_live = true;
    image->span = mapping->range;
    image->fd = open_mapped_file(mapping);
    if (image->fd < 0) {
        refuse(&image->fault, REASON_REPLACED, "%s", image->nameless.name);
    } else if (binary_open(&image->binary, image->fd) || !locate(image, mapping)) {
        image->binary = (struct binary){0};
        refuse(&image->fault, REASON_NO_IR, "%s", "");
    }
    for (uint32_t i = 0; i < app_facts()->permanent_count && !image->fault.reason; i++)
        image->is_permanent |= app_facts()->permanent_bases[i] == image->base;
    /* The runtime writes it to a new temporary file in each run, whose name and time mean nothing. */
    if (!image->is_permanent && devices_is_image(&image->binary)) {
        free(image->path);
        image->nameless.name = image->path = format("the OpenMP device image");
        image->id = identify_contents(&image->binary);
    }
    LIST_ADD(known.list, image);
    return image;
}

static void read_maps(void)
{
    maps_read_at = app_maps(&maps) < 0 ? 0 : now_ns();
}

const struct images *images_loaded(void)
{
    if (!maps_read_at || now_ns() - maps_read_at > MAPS_LIFETIME)
        read_maps();
    FOR_LIST (mapping, maps.list)
        image_of(mapping);
    return &known;
}

void images_forget_transient(void)
{
    size_t kept = 0;
    FOR_LIST (image, known.list) {
        if ((*image)->is_permanent) {
            known.list.items[kept++] = *image;
            continue;
        }
        /* A program that opens and closes libraries all day must not use up our descriptors. */
        close((*image)->fd);
        (*image)->fd = -1;
    }
    known.list.count = kept;
    maps_read_at = 0;
}

const struct function *image_function(struct image *image, uint64_t address)
{
    address = binary_gather(&image->binary, address);
    size_t index = binary_function_before(&image->binary, address);
    struct definition *symbol = index == SIZE_MAX ? NULL : image->binary.functions.items[index];
    if (!symbol || address - symbol->address >= symbol->size)
        return NULL;
    if (!symbol->function) {
        struct function *function = symbol->function = allocate(1, sizeof *function);
        uint64_t start = image->base + symbol->address;
        *function =
            (struct function){.image = image, .name = symbol->name, .code = {start, start + symbol->size}};
    }
    return symbol->function;
}

bool function_is_main(const struct function *function)
{
    return demangle_is_main(function->name);
}

bool function_is_glue(const struct function *function)
{
    return function == &function->image->nameless && function->image->binary.has_symbol_table;
}

unsigned function_circumstances(const struct function *function)
{
    enum { SMALL_CODE = 32 }; /* the plugin gives such a function no site either */
    static const char *const runtimes[] = {"ld-linux",     "libc.so",      "libm.so",        "libmvec.so",
                                           "libstdc++.so", "libgcc_s.so",  "libgfortran.so", "libgomp.so",
                                           "libomp.so",    "libautojit.so"};
    const struct image *image = function->image;
    const struct binary *binary = &image->binary;
    unsigned circumstances = 0;
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        circumstances |=
            strncmp(image->nameless.name, runtimes[i], strlen(runtimes[i])) == 0 ? IS_RUNTIME : 0;
    if (function == &image->nameless)
        return circumstances;
    size_t first = binary_function_before(binary, function->code.start - image->base);
    return circumstances | (first != SIZE_MAX && binary->functions.items[first]->packed ? HAS_PLUGIN : 0) |
           (function->code.end - function->code.start < SMALL_CODE ? IS_SMALL : 0);
}

const struct function *function_at(uint64_t address)
{
    struct image *image = known_image_at(address);
    if (!image) {
        const struct mapping *mapping = maps_read_at ? maps_find(&maps, address) : NULL;
        if (!mapping || !mapping->executable || mapping->inode || now_ns() - maps_read_at > MAPS_LIFETIME)
            read_maps();
        image = image_of(maps_find(&maps, address));
    }
    const struct app_facts *facts = app_facts();
    if (!image || range_holds((struct range){facts->arena_code, facts->arena_end}, address))
        return NULL;
    const struct function *function = image_function(image, address - image->base);
    return function ? function : &image->nameless;
}

size_t function_loops(const struct function *function, const struct function **loops, size_t capacity)
{
    struct image *image = function->image;
    const struct packed *packed = &image->binary.packed;
    if (!image->loops)
        image->loops = allocate(packed->loops.count, sizeof *image->loops);
    size_t count = 0;
    for (size_t i = 0; i < packed->loops.count && count < capacity; i++) {
        const struct packed_loop *outlined = &packed->loops.items[i];
        if (image->base + outlined->function != function->code.start)
            continue;
        loops[count++] = &image->loops[i];
        image->loops[i] =
            (struct function){image,   function->name, function->code,  image->base + outlined->slot,
                              count,   outlined->line, outlined->depth, outlined->is_dispatch,
                              outlined};
    }
    return count;
}

void image_visit(struct image *image, void (*visit)(const struct function *, void *), void *context)
{
    FOR_LIST (symbol, image->binary.functions)
        if (symbol == image->binary.functions.items || symbol[-1]->address != (*symbol)->address)
            visit(image_function(image, (*symbol)->address), context);
}

void functions_visit_new(void (*visit)(const struct function *, void *), void *context)
{
    /* By index, as a visitor may find more images. */
    for (size_t i = 0; i < known.list.count; i++) {
        struct image *image = known.list.items[i];
        if (!image->was_visited && image_is_fat(image, &(struct refusal){0}))
            image_visit(image, visit, context);
        image->was_visited = true;
    }
}

void functions_visit(void (*visit)(const struct function *, void *), void *context)
{
    FOR_LIST (image, images_loaded()->list)
        (*image)->was_visited = false;
    functions_visit_new(visit, context);
}

static bool image_imports(struct image *image, const char *name)
{
    return names_next(binary_relocations(&image->binary), name_of(name), SIZE_MAX) != SIZE_MAX;
}

/* It is linked statically, and has these imports whatever the program does. */
static bool is_for_flang(const struct image *image, const char *name)
{
    static const char notice[] = "IEEE arithmetic exceptions signaled";
    struct bytes texts = binary_section(&image->binary, ".rodata");
    return word_index(name, "fetestexcept|fesetround") >= 0 && texts.size &&
           memmem(texts.data, texts.size, notice, strlen(notice));
}

bool program_imports(const char *names, enum importer importer)
{
    char *copy = format("%s", names), *rest = copy;
    bool imports = false;
    for (const char *name; !imports && (name = strsep(&rest, "|"));)
        FOR_LIST (image, known.list)
            imports =
                imports ||
                (((*image)->binary.is_program || image_is_fat(*image, &(struct refusal){0})) &&
                 image_imports(*image, name) && (importer == ANY_IMPORTER || !is_for_flang(*image, name)));
    free(copy);
    return imports;
}

struct modules *image_modules(struct image *image)
{
    if (!image->has_modules)
        modules_open(&image->modules, &image->binary);
    image->has_modules = true;
    return &image->modules;
}

/* A file that is written in place keeps its inode. */
static bool is_unchanged(const struct image *image)
{
    struct stat now;
    const struct stat *then = &image->binary.status;
    return fstat(image->fd, &now) == 0 && now.st_size == then->st_size &&
           memcmp(&now.st_mtim, &then->st_mtim, sizeof now.st_mtim) == 0;
}

bool image_is_fat(const struct image *image, struct refusal *why)
{
    if (image->fault.reason) {
        *why = image->fault;
        return false;
    }
    if (image->is_live && app_code_is_changed())
        return refuse(why, REASON_CODE_CHANGED, "%s", image->nameless.name);
    bool is_forgotten = image->fd < 0;
    if (!is_forgotten && !is_unchanged(image))
        return refuse(why, REASON_REPLACED, "%s", image->nameless.name);
    const struct modules *modules = image_modules(image->nameless.image);
    if (image->binary.packed.module_count || !modules->stock_fault.reason)
        return !is_forgotten || refuse(why, REASON_UNLOADED, "%s", "");
    bool has_bad_tables = image->binary.not_packed.reason && image->binary.not_packed.reason != REASON_NO_IR;
    *why = has_bad_tables ? image->binary.not_packed : modules->stock_fault;
    return false;
}

bool function_is_intact(const struct function *function, struct refusal *why)
{
    enum { PROLOGUE_REACH = 128 };
    const struct image *image = function->image;
    size_t size = function->code.end - function->code.start;
    const uint8_t *file = binary_bytes(&image->binary, function->code.start - image->base, size);
    if (!file)
        return refuse(why, REASON_CORRUPT_IR, "%s lies outside the file", function->name);
    if (!image->is_live)
        return true;
    uint8_t *memory = allocate(size, 1);
    bool intact = app_read(function->code.start, memory, size) >= 0;
    size_t first = 0;
    while (first < size && memory[first] == file[first])
        first++;
    size_t rest = MIN(size, first + (first < PROLOGUE_REACH ? TARGET_LONGEST_INSTRUCTION : 0));
    intact = intact && memcmp(memory + rest, file + rest, size - rest) == 0;
    free(memory);
    return intact || refuse(why, REASON_REPLACED, "the code of %s differs", function->name);
}

const char *image_path(const struct image *image)
{
    return image->path;
}

int image_fd(const struct image *image)
{
    return image->fd;
}

uint64_t image_base(const struct image *image)
{
    return image->base;
}

bool image_is_permanent(const struct image *image)
{
    return image->is_permanent;
}

/* A build-id alone would miss later edits, such as objcopy's. */
struct image_id image_identify(struct image *image)
{
    if (!image->id.size && !image->fault.reason) {
        const struct stat *status = &image->binary.status;
        struct bytes build = binary_section(&image->binary, ".note.gnu.build-id");
        uint64_t time = (uint64_t)status->st_mtim.tv_sec * SECOND + status->st_mtim.tv_nsec;
        image->id = build.size ? (struct image_id){status->st_size,
                                                   XXH3_64bits_withSeed(build.data, build.size, time)}
                               : identify_contents(&image->binary);
    }
    return image->id;
}

struct image *image_find(struct image_id id)
{
    /* Opening every library would cost more than all the rest of a start from the cache. */
    read_maps();
    FOR_LIST (mapping, maps.list) {
        struct stat status;
        if (mapping->executable && mapping->inode &&
            (stat(mapping->path, &status) || (uint64_t)status.st_size == id.size))
            image_of(mapping);
    }
    struct image *found = NULL;
    FOR_LIST (image, known.list) {
        if ((*image)->fault.reason || (*image)->binary.file.size != id.size ||
            image_identify(*image).hash != id.hash)
            continue;
        if (found)
            return NULL;
        found = *image;
    }
    return found;
}

struct function_id function_identify(const struct function *function)
{
    return (struct function_id){image_identify(function->image), function->code.start - function->image->base,
                                function->loop};
}

const struct function *function_find(struct function_id id)
{
    struct image *image = image_find(id.image);
    const struct function *function = image ? image_function(image, id.offset) : NULL;
    if (!function || function->code.start != image->base + id.offset ||
        id.loop > image->binary.packed.loops.count)
        return NULL;
    if (!id.loop)
        return function;
    const struct function **loops = (const struct function **)allocate(id.loop, sizeof *loops);
    function = function_loops(function, loops, id.loop) == id.loop ? loops[id.loop - 1] : NULL;
    free((void *)loops);
    return function;
}
