/* packed FILE: prints what packed_open() finds.  packed FILE N: writes module N's bitcode. */
#include "lifter/packed.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static int fail(const struct refusal *why)
{
    puts(refusal_text(why));
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    elf_version(EV_CURRENT);
    struct packed packed;
    struct refusal why;
    if (!packed_open(elf_begin(open(argv[1], O_RDONLY), ELF_C_READ_MMAP, NULL), &packed, &why))
        return fail(&why);
    if (argc > 2) {
        size_t size = 0, module = strtoul(argv[2], NULL, 10);
        if (module >= packed.module_count)
            return 2;
        void *bitcode = packed_module(&packed, module, &size, &why);
        return bitcode ? fwrite(bitcode, size, 1, stdout) != 1 : fail(&why);
    }
    printf("modules %zu\n", packed.module_count);
    FOR_LIST (symbol, packed.symbols)
        printf("%s %s %s%s module=%zu address=%" PRIx64 " size=%" PRIu64 "\n",
               symbol->is_defined ? "defines" : "uses", symbol->name, symbol->is_local ? "local-" : "",
               symbol->is_ifunc          ? "ifunc"
               : symbol->is_function     ? "function"
               : symbol->is_thread_local ? "tls"
                                         : "data",
               symbol->module, symbol->address, symbol->size);
    FOR_LIST (loop, packed.loops)
        printf("loop %s depth=%u line=%u module=%zu function=%" PRIx64 " slot=%" PRIx64 "\n", loop->name,
               loop->depth, loop->line, loop->module, loop->function, loop->slot);
}
