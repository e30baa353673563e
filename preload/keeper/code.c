#include "preload/keeper/code.h"

#include "preload/process/process.h"

#include <linux/membarrier.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>

enum { CODE_SIZE = 16 << 20, DATA_SIZE = 4 << 20, MAX_FRAMES = 16384, MAX_STUB_SIZE = 256 };
enum {
    EXECUTABLE = PROT_READ | PROT_EXEC,
    WRITABLE = PROT_READ | PROT_WRITE,
    ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS
};

/* Inside the library's image, so the loader tells unwinders to look for its frames in our table. */
extern struct {
    uint8_t code[CODE_SIZE];
    struct site_words words;
    uint8_t data[DATA_SIZE];
} arena __attribute__((visibility("hidden")));
/* layout.ld leaves a gap for the code, between these two. The segment is read-only in the file: a leak
   checker searches the writable ones, and would find the arguments that harnesses record. */
_Static_assert(CODE_SIZE == 16 << 20 && sizeof arena - CODE_SIZE == 0x408000, "the sizes are repeated");
__asm__(".pushsection .arena_start, \"a\", @nobits; .skip 1; .popsection\n"
        ".pushsection .arena, \"a\", @nobits; .balign 4096; .skip 0x408000; .popsection");
static uint64_t code_used, data_used, discarded;

/* The .eh_frame_hdr that the linker made. layout.ld puts it in writable memory, with room after it. */
extern struct {
    uint8_t encodings[4];
    int32_t frames;
    _Atomic uint32_t count;
    struct {
        int32_t code, fde; /* from the start of the header */
    } entries[];
} frame_table;
__attribute__((used, section(".frame_room"))) static int32_t frame_room[MAX_FRAMES][2];

static uint64_t stub_pages[MAX_STUB_PAGES];
static _Atomic size_t stub_page_count;
static int loopback[2];

struct site_words *code_site_words(void)
{
    return &arena.words;
}

bool code_prepare(void)
{
    struct app_facts *facts = &process.facts;
    if (facts->arena_code)
        return true;
    if (SYS(mmap, arena.code, CODE_SIZE, EXECUTABLE, ANONYMOUS | MAP_FIXED, -1) < 0 ||
        SYS(mprotect, &arena.words, sizeof arena - CODE_SIZE, WRITABLE) < 0)
        return false;
    SYS(madvise, &arena, sizeof arena, MADV_NOHUGEPAGE); /* one touched byte must not cost a huge page */
    facts->arena_code = (uint64_t)arena.code;
    facts->arena_data = (uint64_t)&arena.words;
    facts->arena_end = (uint64_t)(&arena + 1);
    facts->frame_table = (uint64_t)&frame_table;
    return true;
}

bool code_holds(uint64_t address)
{
    return address - (uint64_t)arena.code < CODE_SIZE;
}

static bool within(const void *start, uint64_t length, uint64_t address, uint64_t size)
{
    uint64_t offset = address - (uint64_t)start;
    return offset <= length && size <= length - offset;
}

bool code_data_holds(uint64_t address, uint64_t size)
{
    return within(arena.data, data_used, address, size);
}

long code_attach(void)
{
    SYS(membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE);
    return SYS(socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, loopback);
}

long checked_copy(uint64_t to, uint64_t from, size_t size)
{
    long result = SYS(write, loopback[0], from, size);
    if (result >= 0)
        result = SYS(read, loopback[1], to, size);
    return MIN(result, 0);
}

long code_reserve(uint64_t code_size, uint64_t data_size, uint64_t cap, uint64_t addresses[2])
{
    if ((code_size | data_size) % PAGE)
        return -EINVAL;
    if (code_size > CODE_SIZE - code_used || data_size > DATA_SIZE - data_used ||
        code_used + data_used + code_size + data_size > cap + discarded)
        return -ENOSPC;
    addresses[0] = (uint64_t)arena.code + code_used;
    addresses[1] = (uint64_t)arena.data + data_used;
    code_used += code_size;
    data_used += data_size;
    return 0;
}

long code_commit(uint64_t address, const void *bytes, size_t size)
{
    if (address % PAGE || !within(arena.code, code_used, address, size))
        return -EINVAL;
    long result = SYS(mprotect, address, size, WRITABLE);
    if (result < 0)
        return result;
    copy_bytes(pointer_to(address), bytes, size);
    return SYS(mprotect, address, size, EXECUTABLE);
}

static int32_t from_table(uint64_t address)
{
    return (int32_t)(address - (uint64_t)&frame_table);
}

long code_add_frame(uint64_t code, uint64_t fde)
{
    uint32_t count = frame_table.count;
    /* Unwinders search the table without a lock, so it can only grow at its end. */
    if (!within(arena.code, code_used, code, 1) || !within(&arena, sizeof arena, fde, 1) ||
        from_table(code) < frame_table.entries[count - 1].code)
        return -EINVAL;
    if (count >= MAX_FRAMES)
        return -ENOSPC;
    frame_table.entries[count].code = from_table(code);
    frame_table.entries[count].fde = from_table(fde);
    frame_table.count = count + 1;
    return 0;
}

long code_discard(uint64_t address, uint64_t size)
{
    if ((address | size) % PAGE ||
        !(within(arena.code, code_used, address, size) || code_data_holds(address, size)))
        return -EINVAL;
    /* A search for frameless code just above may still end at these entries, so they get an FDE that stays.
     */
    for (uint32_t i = frame_table.count - 1; frame_table.entries[i].code >= from_table(address); i--)
        if (frame_table.entries[i].code < from_table(address + size))
            frame_table.entries[i].fde = frame_table.entries[0].fde;
    discarded += size;
    return SYS(madvise, address, size, MADV_DONTNEED);
}

long code_edit(const struct edit *edit)
{
    uint64_t page = page_of(edit->address), offset = edit->address - page;
    if (edit->size > PAGE - offset)
        return -EINVAL;
    /* Mapped from the same file, the page keeps its name for profilers, debuggers and the lifter. */
    long copy = edit->fd >= 0 ? SYS(mmap, 0, PAGE, WRITABLE, MAP_PRIVATE, edit->fd, edit->page_offset)
                              : SYS(mmap, 0, PAGE, WRITABLE, ANONYMOUS, -1);
    if (copy < 0)
        return copy;
    long result = checked_copy(copy, page, PAGE);
    if (result == 0 && !same_bytes(pointer_to(copy + offset), edit->before, edit->size))
        result = -ESTALE;
    if (result == 0) {
        copy_bytes(pointer_to(copy + offset), edit->after, edit->size);
        result = SYS(mprotect, copy, PAGE, EXECUTABLE);
    }
    /* A thread that fetches from the page meanwhile waits in the kernel, and sees the old one or the new one.
     */
    if (result == 0)
        result = SYS(mremap, copy, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, page);
    if (result < 0) {
        SYS(munmap, copy, PAGE);
        return result;
    }
    SYS(membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE);
    return 0;
}

static void fill(uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = STUB_FILLER;
}

static long need_stub_page(uint64_t page)
{
    for (size_t i = 0; i < stub_page_count; i++)
        if (stub_pages[i] == page)
            return 0;
    if (stub_page_count == MAX_STUB_PAGES)
        return -ENOSPC;
    long result = SYS(mmap, page, PAGE, WRITABLE, ANONYMOUS | MAP_FIXED_NOREPLACE, -1);
    if (result < 0)
        return result;
    fill(pointer_to(page), PAGE);
    result = SYS(mprotect, page, PAGE, EXECUTABLE);
    if (result < 0) {
        SYS(munmap, page, PAGE);
        return result;
    }
    stub_pages[stub_page_count] = page;
    stub_page_count++; /* last, for code_has_stubs_in() */
    return 0;
}

long code_place_stub(uint64_t address, const void *bytes, size_t size)
{
    uint8_t unused[MAX_STUB_SIZE];
    if (size > sizeof unused)
        return -EINVAL;
    fill(unused, size);
    long result = need_stub_page(page_of(address));
    return result < 0 ? result : code_edit(&(struct edit){address, size, unused, bytes, -1, 0});
}

const uint64_t *code_stub_pages(size_t *count)
{
    *count = stub_page_count;
    return stub_pages;
}

bool code_has_stubs_in(struct range range)
{
    for (size_t i = 0, count = stub_page_count; i < count; i++)
        if (range_holds(range, stub_pages[i]))
            return true;
    return false;
}

void code_drop_stubs_in(struct range range)
{
    for (size_t i = stub_page_count; i-- > 0;)
        if (range_holds(range, stub_pages[i])) {
            SYS(munmap, stub_pages[i], PAGE);
            stub_pages[i] = stub_pages[stub_page_count - 1];
            stub_page_count--;
        }
}
