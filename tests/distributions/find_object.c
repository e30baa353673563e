/* Stands in for the one function of glibc 2.35 that the library needs, so that the cases can run on 2.34.
   Like the original, it takes no lock and needs no TLS. It trusts the loader's list not to change meanwhile.
 */
#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <sys/param.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
__attribute__((visibility("hidden"))) int _dl_find_object(void *address, struct dl_find_object *object)
{
    for (struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        const Elf64_Ehdr *header = (const Elf64_Ehdr *)map->l_addr;
        const Elf64_Phdr *segments =
            (const Elf64_Phdr *)(map->l_prev ? map->l_addr + header->e_phoff : getauxval(AT_PHDR));
        size_t count = map->l_prev ? header->e_phnum : getauxval(AT_PHNUM);
        uint64_t start = UINT64_MAX, end = 0;
        for (const Elf64_Phdr *load = segments; load < segments + count; load++)
            if (load->p_type == PT_LOAD) {
                start = MIN(start, map->l_addr + load->p_vaddr);
                end = MAX(end, map->l_addr + load->p_vaddr + load->p_memsz);
            }
        if ((uint64_t)address >= start && (uint64_t)address < end) {
            object->dlfo_map_start = (void *)start;
            object->dlfo_map_end = (void *)end;
            object->dlfo_link_map = map;
            return 0;
        }
    }
    return -1;
}
