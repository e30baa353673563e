#include "preload/process/objects.h"

#include "common/protocol/packed_format.h"
#include "preload/process/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <sys/single_threaded.h>

enum { KNOWN_OBJECTS = 256, NAME_CHUNK = 1024, LONGEST_NAME = 16, MAX_NAME_BYTES = 1 << 20 };

/* An object's first page, plus its kind. */
static _Atomic uint64_t known[KNOWN_OBJECTS];
static _Atomic unsigned known_count;

static unsigned kind_of_name(const char *name)
{
    if (same_bytes(name, "autojit_marks", sizeof "autojit_marks"))
        return OBJECT_MARKED;
    if (same_bytes(name, ".go.buildinfo", sizeof ".go.buildinfo"))
        return OBJECT_GO;
    bool fat = same_bytes(name, ".llvmbc", sizeof ".llvmbc") ||
               same_bytes(name, FORMAT_MODULES, sizeof FORMAT_MODULES);
    return fat ? OBJECT_FAT : 0;
}

static bool read_section(long fd, const Elf64_Ehdr *header, uint64_t index, Elf64_Shdr *section)
{
    return SYS(pread64, fd, section, sizeof *section, header->e_shoff + index * sizeof *section) ==
           sizeof *section;
}

/* Linkers list only the names that are in use, so the table of names stands for the section headers. */
static unsigned kind_of_file(long fd)
{
    Elf64_Ehdr header = {0};
    Elf64_Shdr names = {0};
    if (SYS(pread64, fd, &header, sizeof header, 0) != sizeof header || !header.e_shoff)
        return 0;
    bool extended = header.e_shstrndx == SHN_XINDEX;
    if (!read_section(fd, &header, extended ? 0 : header.e_shstrndx, &names) ||
        (extended && !read_section(fd, &header, names.sh_link, &names)))
        return 0;
    unsigned kind = 0;
    for (uint64_t done = 0; done < MIN(names.sh_size, MAX_NAME_BYTES); done += NAME_CHUNK - LONGEST_NAME) {
        char chunk[NAME_CHUNK + LONGEST_NAME] = {0};
        long size = SYS(pread64, fd, chunk, MIN(NAME_CHUNK, names.sh_size - done), names.sh_offset + done);
        for (long i = 0; i < size; i++)
            if (chunk[i] == '.' || chunk[i] == 'a')
                kind |= kind_of_name(chunk + i);
    }
    return kind;
}

struct inquiry {
    const char *path;
    long kind; /* or a negative errno */
};

/* Apart, since it takes much stack. */
__attribute__((noinline)) static long open_from_first_directory(const char *name, int flags)
{
    struct text path = TEXT(PATH_MAX);
    process_path(&path, name);
    return SYS(open, path.bytes, flags);
}

static void inquire(void *record)
{
    struct inquiry *inquiry = record;
    const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;
    long fd = SYS(open, inquiry->path, flags);
    if (fd == -ENOENT)
        fd = open_from_first_directory(inquiry->path, flags);
    inquiry->kind = fd < 0 ? fd : kind_of_file(fd);
    if (fd >= 0)
        SYS(close, fd);
}

static unsigned kind_of_object(const char *name)
{
    /* Under `ld.so PROGRAM` there is no interpreter, and the link leads to the loader. /proc/self would be
       empty once the main thread has ended, but only there does Valgrind show the program. */
    if (!*name)
        name = !getauxval(AT_BASE)      ? pointer_to(getauxval(AT_EXECFN))
               : __libc_single_threaded ? "/proc/self/exe"
                                        : "/proc/thread-self/exe";
    struct inquiry inquiry = {name, -EMFILE};
    process_use_files(inquire, &inquiry);
    if (inquiry.kind == -EMFILE)
        run_apart(inquire, &inquiry);
    return inquiry.kind < 0 ? 0 : inquiry.kind & OBJECT_FAT ? inquiry.kind : inquiry.kind & ~OBJECT_MARKED;
}

unsigned object_kind(uint64_t address)
{
    struct dl_find_object object;
    if (_dl_find_object(pointer_to(address), &object))
        return 0;
    uint64_t page = page_of((uint64_t)object.dlfo_map_start);
    for (unsigned i = 0; i < MIN(known_count, KNOWN_OBJECTS); i++) {
        uint64_t entry = known[i];
        if (page_of(entry) == page)
            return entry % PAGE;
    }
    if (process.silent)
        return OBJECT_UNREAD;
    unsigned kind = kind_of_object(object.dlfo_link_map->l_name);
    known[known_count++ % KNOWN_OBJECTS] = page | kind;
    return kind;
}

const char *object_name(uint64_t address)
{
    struct dl_find_object object;
    if (_dl_find_object(pointer_to(address), &object))
        return "code outside any file";
    return *object.dlfo_link_map->l_name ? object.dlfo_link_map->l_name : "the executable";
}

bool objects_any_fat(void)
{
    for (unsigned i = 0; i < MIN(known_count, KNOWN_OBJECTS); i++)
        if (known[i] & OBJECT_FAT)
            return true;
    return kind_of_object("") & OBJECT_FAT;
}

static int wants_compiler(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    const char *name = object->dlpi_name;
    if (name == process.library || object->dlpi_addr == getauxval(AT_SYSINFO_EHDR))
        return 0;
    if (process.configured)
        return kind_of_object(name) & OBJECT_FAT ? 1 : 0;
    /* Every program would pay for a look at the system's libraries. Sampling still finds a fat one. */
    return !after_prefix(name, "/lib") && !after_prefix(name, "/usr/lib") &&
           kind_of_object(name) & OBJECT_MARKED;
}

bool objects_want_compiler(void)
{
    return dl_iterate_phdr(wants_compiler, NULL);
}

void objects_forget(void)
{
    for (unsigned i = 0; i < KNOWN_OBJECTS; i++)
        known[i] = 0;
    known_count = 0;
}
