/* Any file gives either a refusal with a reason, or tables that can be read in full. */
#include "lifter/binary/packed.h"
#include "lifter/binary/devices.h"

#include <stdlib.h>
#include <string.h>

static void read_all(const struct packed *packed)
{
    for (size_t i = 0; i < packed->symbols.count; i++)
        if (packed->symbols.items[i].module >= packed->module_count)
            abort();
        else
            free(format("%s", packed->symbols.items[i].name));
    for (size_t i = 0; i < packed->loops.count; i++)
        free(format("%s", packed->loops.items[i].name));
    for (size_t module = 0; module < packed->module_count; module++) {
        size_t size = 0;
        struct refusal why = {0};
        void *bitcode = packed_module(packed, module, &size, &why);
        if (!bitcode && why.reason != REASON_CORRUPT_IR)
            abort();
        free(bitcode);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) // NOLINT(misc-use-internal-linkage)
{
    char *file = memcpy(allocate(size, 1), bytes, size);
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(file, size);
    struct packed packed;
    struct refusal why = {0};
    if (packed_open(elf, &packed, &why))
        read_all(&packed);
    else if (why.reason == REASON_NONE)
        abort();
    packed_close(&packed);
    /* binary_open() refuses other files. */
    if (elf64_getehdr(elf) && elf64_getehdr(elf)->e_shoff % _Alignof(Elf64_Shdr) == 0)
        free(devices_list(&(struct binary){.elf = elf}).items);
    elf_end(elf);
    free(file);
    return 0;
}
