/* Plays `autojit serve` for the tests of preload/ and patcher/: copied beside the library as `autojit`, it
   runs the scenario that AUTOJIT_SCENARIO names, and appends what it sees to the file AUTOJIT_TRACE. The
   scenarios act on the functions whose names match AUTOJIT_MATCH, by default *hot_*. */
#include "common/base/options.h"
#include "patcher/arena.h"
#include "patcher/site.h"
#include "patcher/unwind.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <gelf.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (say("failed: %s", #condition), _exit(1)))

struct symbol {
    char *name;
    struct range range;
    int fd;
    bool is_function;
};

static LIST(struct symbol) symbols;
static LIST(struct site) sites;
static int trace;

#define say(pattern, ...) (void)dprintf(trace, pattern "\n" __VA_OPT__(, ) __VA_ARGS__)

static void read_symbols(const struct mapping *first)
{
    int fd = open(first->path, O_RDONLY);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header))
        return;
    uint64_t bias = header.e_type == ET_DYN ? first->range.start : 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr table;
        GElf_Sym symbol;
        if (gelf_getshdr(section, &table)->sh_type != SHT_SYMTAB)
            continue;
        for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++)
            if (symbol.st_size && symbol.st_shndx != SHN_UNDEF)
                LIST_ADD(symbols,
                         (struct symbol){elf_strptr(elf, table.sh_link, symbol.st_name),
                                         {bias + symbol.st_value, bias + symbol.st_value + symbol.st_size},
                                         fd,
                                         GELF_ST_TYPE(symbol.st_info) == STT_FUNC});
    }
}

static void load_symbols(void)
{
    struct maps maps = {0};
    CHECK(app_maps(&maps) == 0);
    symbols.count = 0;
    const char *previous = "";
    FOR_LIST (mapping, maps.list) {
        if (*mapping->path == '/' && strcmp(mapping->path, previous) != 0 &&
            !strstr(mapping->path, "libautojit"))
            read_symbols(mapping);
        previous = *mapping->path ? mapping->path : previous;
    }
    maps_free(&maps);
}

static const struct symbol *named(const char *name)
{
    FOR_LIST (symbol, symbols)
        if (strcmp(symbol->name, name) == 0)
            return symbol;
    say("failed: no symbol %s", name);
    _exit(1);
}

static const char *name_at(uint64_t address)
{
    FOR_LIST (symbol, symbols)
        if (range_holds(symbol->range, address))
            return symbol->name;
    return range_holds((struct range){app_facts()->arena_code, app_facts()->arena_data}, address) ? "(arena)"
                                                                                                  : "?";
}

static void open_sites(void)
{
    const char *pattern = getenv("AUTOJIT_MATCH");
    size_t refused = 0;
    FOR_LIST (symbol, symbols) {
        struct site site;
        struct refusal why;
        if (!symbol->is_function || fnmatch(pattern ? pattern : "*hot_*", symbol->name, 0))
            continue;
        if (site_open_entry(&site, symbol->range, symbol->fd, &why)) {
            LIST_ADD(sites, site);
        } else {
            say("refused %s: %s", symbol->name, why.detail);
            refused++;
        }
    }
    say("opened %zu of %zu, forked %u", sites.count, sites.count + refused, app_facts()->forked);
}

/* Code in the arena, with `value` in the eight bytes that follow a leading movabs. */
static uint64_t commit(const char *code, size_t size, uint64_t value, const struct block *block)
{
    char *copy = allocate(block->code.end - block->code.start, 1);
    memcpy(copy, code, size);
    memcpy(copy + 2, &value, sizeof value);
    CHECK(arena_commit(block, copy, NULL, 0) == 0);
    free(copy);
    return block->code.start;
}

static uint64_t code_returning(uint64_t value)
{
    static const char code[] = "\x48\xb8........\xc3"; /* movabs $value, %rax; ret */
    struct block block;
    CHECK(arena_reserve(sizeof code, 0, &block) == 0);
    return commit(code, sizeof code, value, &block);
}

static void await_wait(void)
{
    CHECK(app_wait(-1, 20UL * SECOND) == APP_WAITING);
}

static void linger(void)
{
    app_ready();
    app_resume();
    for (enum app_event event; (event = app_wait(-1, SECOND)) != APP_GONE;)
        if (event != APP_QUIET) {
            say("%s", event == APP_EXITING ? "exiting" : "waiting");
            app_resume();
        }
}

/* Every call takes the stub and the thunk. */
static void play_detour(void)
{
    open_sites();
    FOR_LIST (site, sites)
        CHECK(site_settle(site, site->original) == 0);
}

/* Without waiting for each reply, so that the keeper patches without a pause while the threads run. */
static void toggle_in_a_burst(long count)
{
    for (long i = 0; i < 2 * count; i++) {
        const struct site *site = &sites.items[i / 2 % sites.count];
        struct request request = {0, REQUEST_aim_site, {site->index, i % 2 ? 0 : site->counting_stub, i % 2}};
        CHECK(write(SUPERVISOR_FD, &request, sizeof request) == sizeof request);
    }
    struct reply reply;
    for (long i = 0; i < 2 * count; i++)
        CHECK(read(SUPERVISOR_FD, &reply, sizeof reply) == sizeof reply && reply.result == 0);
}

static void play_toggle(void)
{
    enum { TOGGLES = 25000, BURST = 40 };
    await_wait();
    open_sites();
    app_resume();
    FOR_LIST (site, sites)
        CHECK(site_count(site) == 0 && site_settle(site, 0) == 0);
    long swaps = 0;
    for (; swaps < TOGGLES; swaps += BURST)
        toggle_in_a_burst(BURST);
    uint64_t arrivals = 0, done = 1;
    FOR_LIST (site, sites)
        arrivals += site_arrivals(site);
    say("toggled %ld, arrivals %s", swaps, arrivals ? "some" : "none");
    CHECK(app_write(named("done")->range.start, &done, sizeof done) == 0);
}

/* The first site settles on code that returns 1. Then a worker diverts it, and the rest, to code that
 * returns 2. */
static void play_divert(void)
{
    await_wait();
    open_sites();
    struct site loop;
    struct refusal why;
    CHECK(site_open_loop(&loop, named("loop_slot")->range.start, &why));
    LIST_ADD(sites, loop);
    const struct symbol *settled = named("hot_settled");
    struct site again;
    CHECK(site_open_entry(&again, settled->range, settled->fd, &why) &&
          site_settle(&again, code_returning(1)) == 0);
    if (fork() == 0) {
        app_take_lane(1);
        FOR_LIST (site, sites)
            CHECK(site_divert(site, code_returning(2)) == 0);
        _exit(0);
    }
    int status;
    CHECK(wait(&status) > 0 && status == 0);
    int32_t pids[] = {getpid(), app_facts()->keeper_pid};
    CHECK(app_write(named("helper_pids")->range.start, pids, sizeof pids) == 0);
}

static void play_withdraw(void)
{
    play_divert();
    app_resume();
    await_wait();
    FOR_LIST (site, sites)
        CHECK(site_settle(site, 0) == 0);
}

/* The program plays the generated code: it finds the hold through two of its globals. */
static void play_hold(void)
{
    struct block block;
    struct hold held;
    await_wait();
    CHECK(arena_reserve(0, sizeof held, &block) == 0);
    uint64_t hold = block.data.start, calls[2], done = 1;
    CHECK(app_hold(hold, MS, SECOND, &held) == -ETIMEDOUT);
    CHECK(app_read(hold, &held, sizeof held) == 0 && held.state == HOLD_IDLE);
    CHECK(app_write(named("hold")->range.start, &hold, sizeof hold) == 0);
    CHECK(app_write(named("hold_function")->range.start, &app_facts()->hold_function, sizeof hold) == 0);
    app_resume();

    CHECK(app_hold(hold, 20UL * SECOND, 4UL * SECOND, &held) == 0);
    app_read(named("calls")->range.start, &calls[0], sizeof *calls);
    sleep_ns(10UL * MS);
    app_read(named("calls")->range.start, &calls[1], sizeof *calls);
    uint64_t self;
    CHECK(app_read(held.thread_pointer, &self, sizeof self) == 0 && self == held.thread_pointer);
    CHECK(app_read(held.stack_pointer - sizeof self, &self, sizeof self) == 0);
    say("held in %s, moved %lu, mxcsr %x, x87 %x", name_at(self), calls[1] - calls[0], held.mxcsr,
        held.x87_control);
    app_release(hold);

    /* Never released: the thread goes on by itself. */
    int result = app_hold(hold, 20UL * SECOND, 10UL * MS, &held);
    CHECK(result == 0 || result == -ETIMEDOUT);
    CHECK(app_write(named("done")->range.start, &done, sizeof done) == 0);
}

static void play_memory(void)
{
    await_wait();
    struct range big = named("big")->range;
    size_t size = big.end - big.start;
    uint8_t *out = allocate(size, 1), *in = allocate(size, 1);
    for (size_t i = 0; i < size; i++)
        out[i] = i % 251;
    CHECK(app_write(big.start, out, size) == 0 && app_read(big.start, in, size) == 0 &&
          !memcmp(in, out, size));
    uint64_t text = named("main")->range.start / PAGE * PAGE;
    CHECK(app_read(PAGE, in, 1) == -EFAULT && app_read(UINT64_MAX - 3, in, 8) == -EFAULT);
    CHECK(app_write(text, out, 8) == -EFAULT && app_write(text, out, 100) == -EFAULT);
    CHECK(app_read(big.start, in, 2) == 0 && in[1] == 1);

    struct block block, next;
    CHECK(arena_reserve(3 << 20, PAGE, &block) == 0 && arena_reserve(3 << 20, 0, &next) == -ENOSPC);
    arena_discard(&block);
    CHECK(arena_reserve(3 << 20, 0, &next) == 0 && next.code.start == block.code.end);
    say("memory works");
    free(in);
    free(out);
}

static void play_unload(void)
{
    await_wait();
    load_symbols();
    open_sites();
    CHECK(site_divert(sites.items, code_returning(2)) == 0);
    for (int i = 0; i < 2; i++) {
        app_resume();
        await_wait();
        say("unloads %lu, %s", app_unload_count(), strerror(-site_divert(sites.items, code_returning(3))));
    }
}

/* Calls of hot_middle pass through a frame in the arena. Prints the stack of a sample in `spin`. */
static void play_unwind(void)
{
    /* movabs $original, %rax; push %rax; call *%rax; pop %rcx; ret; and then a CIE and an FDE for that */
    static const char code[] =
        "\x48\xb8........\x50\xff\xd0\x59\xc3\xcc"
        "\x14\0\0\0\0\0\0\0\x01zR\0\x01\x78\x10\x01\x1b\x0c\x07\x08\x90\x01\0\0"
        "\x14\0\0\0\x1c\0\0\0\xd0\xff\xff\xff\x0f\0\0\0\0\x4b\x0e\x10\x43\x0e\x08\0\0\0\0";
    enum { FDE_OFFSET = 40 };
    await_wait();
    open_sites();
    struct block block;
    CHECK(arena_reserve(sizeof code, 0, &block) == 0);
    char copy[sizeof code];
    memcpy(copy, code, sizeof code);
    memcpy(copy + 2, &sites.items->original, sizeof(uint64_t));
    CHECK(arena_commit(&block, copy, &(struct frame){block.code.start, block.code.start + FDE_OFFSET}, 1) ==
          0);
    CHECK(site_settle(sites.items, block.code.start) == 0);
    app_resume();
    struct sample sample;
    while (app_samples(&sample, 1) != 1 || !sample.stack_size ||
           strcmp(name_at(sample.registers[DWARF_RIP]), "spin") != 0)
        CHECK(app_wait(-1, MS) == APP_QUIET);
    uint64_t addresses[8], done = 1;
    for (int i = 0, depth = unwind_sample(&sample, addresses, COUNT_OF(addresses)); i < depth; i++)
        say("frame %s", name_at(addresses[i]));
    CHECK(app_write(named("done")->range.start, &done, sizeof done) == 0);
}

static void play_surroundings(void)
{
    say("directory %s", getcwd(NULL, 0));
    for (char **variable = environ; *variable; variable++)
        say("variable %s", *variable);
}

/* The program gets the address of the clones' words, and the trace what its limits leave. */
static void play_words(void)
{
    await_wait();
    CHECK(app_write(named("words")->range.start, &app_facts()->clone_words, sizeof(uint64_t)) == 0);
    say("spare processes %u, quota %g", app_spare_processes(), app_cpu_quota());
}

int main(void)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenarios[] = {
        {"detour", play_detour}, {"toggle", play_toggle},     {"divert", play_divert},
        {"hold", play_hold},     {"withdraw", play_withdraw}, {"memory", play_memory},
        {"unload", play_unload}, {"unwind", play_unwind},     {"surroundings", play_surroundings},
        {"words", play_words}};
    const char *wanted = getenv("AUTOJIT_SCENARIO"), *path = getenv("AUTOJIT_TRACE");
    if (!wanted || !path)
        return 2;
    trace = open(path, O_WRONLY | O_CREAT | O_APPEND, 0666);
    options.debug = getenv("AUTOJIT_DEBUG");
    elf_version(EV_CURRENT);
    CHECK(app_connect() == 0);
    close(STDERR_FILENO);
    open("/dev/null", O_WRONLY);
    load_symbols();
    for (size_t i = 0; i < COUNT_OF(scenarios); i++)
        if (strcmp(wanted, scenarios[i].name) == 0)
            scenarios[i].play();
    linger();
    return 0;
}
