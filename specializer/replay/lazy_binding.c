#include "specializer/replay/lazy_binding.h"

#include <fnmatch.h>
#include <link.h>
#include <string.h>

/* An unbound slot points at the code that calls the loader. */
static bool is_binding_stub(uint64_t address)
{
    uint8_t bytes[12];
    if (app_read(address, bytes, sizeof bytes) < 0)
        return false;
    const uint8_t *code = memcmp(bytes, "\xf3\x0f\x1e\xfa", 4) ? bytes : bytes + 4; /* endbr64 */
    if (code[0] == 0x68) /* push $index; [bnd] jmp */
        return code[5] == 0xe9 || (code[5] == 0xf2 && code[6] == 0xe9);
    return memcmp(code, "\x41\x53\xff\x35", 4) == 0; /* mold: push %r11; push GOT+8 */
}

static bool is_slot(const struct maps *maps, const struct mapping *home, uint64_t pristine)
{
    const struct mapping *code = maps_find(maps, pristine);
    return home->inode && code && code->executable && code->inode == home->inode && is_binding_stub(pristine);
}

/* glibc's private part of a link map follows the public one, and begins with a pointer to the map itself. */
static bool is_in_link_map(const struct maps *maps, const struct mapping *home, uint64_t address)
{
    enum { LINK_MAP_WORDS = 144 };
    struct {
        struct link_map public;
        uint64_t self;
    } map;
    uint64_t words[LINK_MAP_WORDS], start = address - sizeof words;
    if (start < home->range.start)
        start = home->range.start;
    if (app_read(start, words, address - start) < 0)
        return false;
    for (uint64_t at = start; at + sizeof map <= address; at += 8) {
        memcpy(&map, &words[(at - start) / 8], sizeof map);
        const struct mapping *dynamic = map.self == at ? maps_find(maps, (uint64_t)map.public.l_ld) : NULL;
        if (dynamic && dynamic->inode && map.public.l_prev && map.public.l_addr % PAGE == 0)
            return true;
    }
    return false;
}

bool is_lazy_binding(const struct maps *maps, uint64_t address, uint64_t pristine, uint64_t one,
                     uint64_t other)
{
    const struct mapping *home = maps_find(maps, address);
    if (!home)
        return false;
    if (fnmatch("*/ld-linux-x86-64.so*", home->path, 0) == 0) /* its counters */
        return true;
    if (one != pristine && other != pristine)
        return false;
    /* The first symbol that is found in an object sets the int `l_used` in its link map. */
    uint64_t change = one ^ other;
    if ((change == 1 || change == 1ULL << 32) && !(pristine & change))
        return is_in_link_map(maps, home, address);
    return is_slot(maps, home, pristine);
}
