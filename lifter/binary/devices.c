#include "lifter/binary/devices.h"

#include "common/base/demangle.h"
#include "common/protocol/cuda_format.h"
#include "targets/target.h"

#include <stdio.h>

static struct bytes slice(struct bytes bytes, uint64_t offset, uint64_t size)
{
    return offset <= bytes.size && size <= bytes.size - offset ? (struct bytes){bytes.data + offset, size}
                                                               : (struct bytes){0};
}

static bool read_at(struct bytes bytes, uint64_t offset, void *value, size_t size)
{
    const uint8_t *data = slice(bytes, offset, size).data;
    return data && memcpy(value, data, size);
}

static const char *string_at(struct bytes bytes, uint64_t offset)
{
    return offset < bytes.size && memchr(bytes.data + offset, 0, bytes.size - offset)
               ? (const char *)bytes.data + offset
               : "";
}

/* Each of these lists the container at the start of `bytes`, and gives its size; 0 if it is malformed. */

/* As in llvm/Object/OffloadBinary.h. */
static uint64_t list_offload_binary(struct bytes bytes, device_list *list)
{
    enum { KIND_OPENMP = 1, KIND_CUDA = 2 };
    struct {
        uint32_t magic, version;
        uint64_t size, entry;
    } header;
    struct {
        uint16_t format, kind;
        uint32_t flags;
        uint64_t strings, string_count, image, image_size;
    } entry;
    if (!read_at(bytes, 0, &header, sizeof header) || header.version != 1 ||
        !read_at(bytes, header.entry, &entry, sizeof entry))
        return 0;
    const char *triple = "", *processor = "";
    uint64_t pair[2];
    for (uint64_t i = 0;
         i < entry.string_count && read_at(bytes, entry.strings + i * sizeof pair, pair, sizeof pair); i++)
        if (strcmp(string_at(bytes, pair[0]), "triple") == 0)
            triple = string_at(bytes, pair[1]);
        else if (strcmp(string_at(bytes, pair[0]), "arch") == 0)
            processor = string_at(bytes, pair[1]);
    struct device_image image = {.model = entry.kind == KIND_OPENMP ? "OpenMP"
                                          : entry.kind == KIND_CUDA ? "CUDA"
                                                                    : "HIP"};
    (void)snprintf(image.instruction_set, sizeof image.instruction_set, "%s%s%s", triple,
                   *processor ? " " : "", processor);
    if (target_accepts_triple(triple))
        image.elf = slice(bytes, entry.image, entry.image_size);
    LIST_ADD(*list, image);
    return header.size;
}

static uint64_t list_cuda_fatbin(struct bytes bytes, device_list *list)
{
    enum { KIND_PTX = 1 };
    struct {
        uint32_t magic;
        uint16_t version, size;
        uint64_t contents_size;
    } header;
    struct {
        uint16_t kind, version;
        uint32_t size;
        uint64_t code_size;
        uint32_t unused[3], generation;
    } entry;
    struct bytes contents = read_at(bytes, 0, &header, sizeof header)
                                ? slice(bytes, header.size, header.contents_size)
                                : (struct bytes){0};
    for (uint64_t at = 0; read_at(contents, at, &entry, sizeof entry); at += entry.size + entry.code_size) {
        if (entry.size < sizeof entry || entry.code_size > contents.size)
            return 0;
        struct device_image image = {
            .model = "CUDA", .has_ir = memmem(contents.data, contents.size, DEVICE_IR, strlen(DEVICE_IR))};
        (void)snprintf(image.instruction_set, sizeof image.instruction_set,
                       entry.kind == KIND_PTX ? "compute_%u, as PTX" : "sm_%u", entry.generation);
        LIST_ADD(*list, image);
    }
    return contents.data ? header.size + contents.size : 0;
}

#define BUNDLE_MAGIC "__CLANG_OFFLOAD_BUNDLE__"

static uint64_t list_hip_bundle(struct bytes bytes, device_list *list)
{
    uint64_t count = 0, at = strlen(BUNDLE_MAGIC) + sizeof count;
    struct {
        uint64_t image, image_size, name_size;
    } entry;
    read_at(bytes, strlen(BUNDLE_MAGIC), &count, sizeof count);
    for (; count && read_at(bytes, at, &entry, sizeof entry); count--, at += sizeof entry + entry.name_size) {
        struct bytes name =
            slice(bytes, at + sizeof entry, entry.name_size); /* hipv4-amdgcn-amd-amdhsa--gfx90a */
        const char *triple = name.size ? memchr(name.data, '-', name.size) : NULL;
        if (!triple)
            return 0;
        struct device_image image = {.model = "HIP"};
        (void)snprintf(image.instruction_set, sizeof image.instruction_set, "%.*s",
                       (int)((const char *)name.data + name.size - triple - 1), triple + 1);
        if (entry.image_size) /* the host's is empty */
            LIST_ADD(*list, image);
    }
    return at;
}

static uint64_t list_compressed_bundle(struct bytes bytes, device_list *list)
{
    LIST_ADD(*list, (struct device_image){.model = "HIP", .instruction_set = "a compressed bundle"});
    return bytes.size;
}

device_list devices_list(const struct binary *binary)
{
    static const struct {
        const char *section, *magic;
        uint64_t (*list)(struct bytes, device_list *);
    } containers[] = {
        {".llvm.offloading", "\x10\xff\x10\xad", list_offload_binary},
        {".nv_fatbin", "\x50\xed\x55\xba", list_cuda_fatbin},
        {".hip_fatbin", BUNDLE_MAGIC, list_hip_bundle},
        {".hip_fatbin", "CCOB\2", list_compressed_bundle},
        {".hip_fatbin", "CCOB\3", list_compressed_bundle},
    };
    device_list list = {0};
    for (size_t i = 0; i < COUNT_OF(containers); i++) {
        struct bytes rest = binary_section(binary, containers[i].section);
        const char *magic = containers[i].magic;
        for (const uint8_t *start;
             rest.size && (start = memmem(rest.data, rest.size, magic, strlen(magic)));) {
            rest = (struct bytes){start, rest.data + rest.size - start};
            uint64_t size = containers[i].list(rest, &list);
            rest = size ? slice(rest, size, rest.size - size) : (struct bytes){0};
        }
    }
    return list;
}

/* The host's fallback for a region has the same name, but is not exported. */
bool devices_is_image(const struct binary *binary)
{
    FOR_LIST (symbol, binary->definitions)
        if (symbol->is_exported && symbol->type == STT_FUNC &&
            strncmp(symbol->name, REGION_PREFIX, strlen(REGION_PREFIX)) == 0)
            return true;
    return false;
}
