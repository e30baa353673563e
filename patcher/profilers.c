#include "patcher/profilers.h"

#include "common/base/demangle.h"
#include "common/base/files.h"
#include "common/base/options.h"
#include "common/base/text.h"
#include "patcher/app.h"
#include "patcher/turn.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* As perf's jitdump-specification.txt has them. A record is followed by its name and its code. */
enum { JITDUMP_MAGIC = 0x4a695444, JITDUMP_VERSION = 1, JIT_CODE_LOAD = 0 };
struct jitdump_header {
    uint32_t magic, version, size, machine, unused, pid;
    uint64_t time, flags;
};
struct jitdump_load {
    uint32_t kind, size;
    uint64_t time;
    uint32_t pid, thread;
    uint64_t address, code_address, code_size, serial;
};

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
extern const Elf64_Ehdr __ehdr_start; /* our own, from the linker */

static int jitdump = -1;

/* perf finds the file by a mapping of it, in the process whose pid is in its name. */
static int open_jitdump(void)
{
    char *path = format("%s/jit-%d.dump", options.jitdump, getpid());
    mkdir(options.jitdump, S_IRWXU);
    unlink(path);
    int fd = open(path, O_RDWR | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    struct jitdump_header header = {
        JITDUMP_MAGIC, JITDUMP_VERSION, sizeof header, __ehdr_start.e_machine, 0, getpid(), now_ns(), 0};
    if (fd < 0 || file_write(fd, &header, sizeof header) < 0 ||
        mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED) {
        complain("%s: no jitdump is written: %s", path, strerror(errno));
        close(fd);
        fd = -1;
    }
    free(path);
    return fd;
}

void profilers_open(void)
{
    jitdump = options.jitdump ? open_jitdump() : -1;
}

/* In one write, as other workers append too. */
static int write_load(int fd, struct range code, const char *name)
{
    size_t code_size = code.end - code.start, name_size = strlen(name) + 1;
    size_t size = sizeof(struct jitdump_load) + name_size + code_size;
    struct jitdump_load *load = allocate(1, size);
    uint32_t pid = app_facts()->pid;
    *load = (struct jitdump_load){JIT_CODE_LOAD, size,       now_ns(),  pid,       pid,
                                  code.start,    code.start, code_size, code.start};
    int result = app_read(code.start, mempcpy(load + 1, name, name_size), code_size);
    result = result < 0 ? result : file_write(fd, load, size);
    free(load);
    return result;
}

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

static int write_map_line(int fd, struct range code, const char *name)
{
    char *line = format("%" PRIx64 " %" PRIx64 " %s\n", code.start, code.end - code.start, name);
    int result = file_write(fd, line, strlen(line));
    free(line);
    return result;
}

static int tell_perf(const struct linked *linked, int fd,
                     int (*write)(int fd, struct range code, const char *name))
{
    int result = MIN(fd, 0);
    FOR_LIST (symbol, linked->symbols) {
        if (result || !range_holds(linked->block.code, symbol->range.start) ||
            symbol->range.end <= symbol->range.start)
            continue;
        char *demangled = demangle(symbol->name), *name = printable(demangled);
        result = write(fd, symbol->range, name);
        free(name);
        free(demangled);
    }
    return result;
}

/* gdb relocates the symbols, lines and frames of an object by its sections' addresses. */
static void set_section_addresses(uint8_t *object, const struct linked *linked)
{
    Elf64_Shdr *headers = (Elf64_Shdr *)(object + ((Elf64_Ehdr *)object)->e_shoff);
    for (size_t i = 0; i < linked->sections.count; i++)
        headers[i].sh_addr = linked->sections.items[i];
}

static int tell_debugger(const struct linked *linked)
{
    size_t size = linked->object.size;
    struct debugger_entry entry = {.size = size};
    struct block block;
    int result = app_read(app_facts()->debugger_list, &entry.next, sizeof entry.next);
    if (result < 0 || (result = arena_reserve(0, sizeof entry + size, &block)) < 0)
        return result;
    entry.object = block.data.start + sizeof entry;
    uint8_t *bytes = allocate(sizeof entry + size, 1);
    memcpy(bytes, &entry, sizeof entry);
    set_section_addresses(memcpy(bytes + sizeof entry, linked->object.data, size), linked);
    result = app_write(block.data.start, bytes, sizeof entry + size);
    free(bytes);
    return result < 0 ? result : app_write(app_facts()->debugger_list, &block.data.start, sizeof entry.next);
}

void profilers_announce(const struct linked *linked)
{
    int result = 0;
    if (options.perf_map) {
        int map = open_perf_map();
        if ((result = tell_perf(linked, map, write_map_line)) < 0)
            log_line("cannot write /tmp/perf-%d.map: %s", app_facts()->pid, strerror(-result));
        close(map);
    }
    if (jitdump >= 0 && (result = tell_perf(linked, jitdump, write_load)) < 0)
        log_line("cannot write the jitdump: %s", strerror(-result));
    if (options.debug && (result = turn_take()) >= 0) {
        result = tell_debugger(linked);
        turn_give();
    }
    if (options.debug && result < 0)
        log_line("cannot give code to the debugger: %s",
                 result == -ENOSPC ? "the arena is full" : strerror(-result));
}
