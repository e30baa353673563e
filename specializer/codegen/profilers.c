#include "specializer/codegen/profilers.h"

#include "common/base/demangle.h"
#include "common/base/files.h"
#include "common/base/options.h"
#include "common/base/text.h"
#include "patcher/app.h"
#include "preload/debugger.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Anyone can make a file in /tmp: a link, a pipe or another user's file is refused. A JIT of the program's
   own may write there too, so lines are only appended. */
static int open_perf_map(void)
{
    char *path = format("/tmp/perf-%d.map", app_facts()->pid);
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    int result = fd < 0 ? -errno : fd;
    free(path);
    struct stat file;
    if (fd >= 0 &&
        (fstat(fd, &file) || !S_ISREG(file.st_mode) || file.st_uid != geteuid() || file.st_nlink != 1)) {
        close(fd);
        return -EPERM;
    }
    return result;
}

static int write_perf_line(int fd, const struct symbol *symbol)
{
    char *demangled = demangle(symbol->name), *name = printable(demangled);
    char *line = format("%" PRIx64 " %" PRIx64 " %s\n", symbol->range.start,
                        symbol->range.end - symbol->range.start, name);
    int result = file_write(fd, line, strlen(line));
    free(line);
    free(name);
    free(demangled);
    return result;
}

static int tell_perf(const struct linked *linked)
{
    int fd = open_perf_map(), result = 0;
    if (fd < 0)
        return fd;
    for (size_t i = 0; i < linked->symbols.count && !result; i++) {
        const struct symbol *symbol = &linked->symbols.items[i];
        if (range_holds(linked->block.code, symbol->range.start) && symbol->range.end > symbol->range.start)
            result = write_perf_line(fd, symbol);
    }
    close(fd);
    return result;
}

/* gdb relocates the symbols, lines and frames of an object by its sections' addresses. */
static void set_section_addresses(uint8_t *object, const struct linked *linked)
{
    Elf64_Shdr *headers = (Elf64_Shdr *)(object + ((Elf64_Ehdr *)object)->e_shoff);
    for (size_t i = 0; i < linked->sections.count; i++)
        headers[i].sh_addr = linked->sections.items[i];
}

static int tell_debugger(const struct linked *linked, const void *object, size_t size)
{
    struct debugger_entry entry = {.size = size};
    struct block block;
    int result = app_read(app_facts()->debugger_list, &entry.next, sizeof entry.next);
    if (result < 0 || (result = arena_reserve(0, sizeof entry + size, &block)) < 0)
        return result;
    entry.object = block.data.start + sizeof entry;
    uint8_t *bytes = allocate(sizeof entry + size, 1);
    memcpy(bytes, &entry, sizeof entry);
    set_section_addresses(memcpy(bytes + sizeof entry, object, size), linked);
    result = app_write(block.data.start, bytes, sizeof entry + size);
    free(bytes);
    return result < 0 ? result : app_write(app_facts()->debugger_list, &block.data.start, sizeof entry.next);
}

void profilers_announce(const struct linked *linked, const void *object, size_t size)
{
    int result = options.perf_map ? tell_perf(linked) : 0;
    if (result < 0)
        log_line("cannot write /tmp/perf-%d.map: %s", app_facts()->pid, strerror(-result));
    result = options.debug ? tell_debugger(linked, object, size) : 0;
    if (result < 0)
        log_line("cannot give a clone to the debugger: %s",
                 result == -ENOSPC ? "the arena is full" : strerror(-result));
}
