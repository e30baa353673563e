#include "preload/process/aliases.h"

#include "preload/process/process.h"
#include "preload/process/threads.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/shm.h>
#include <sys/stat.h>

enum { MAX_VIEWS = 1 << 16, BUCKET_BITS = 14, TURN_NS = 50 * US, TURNS = 10000 };
enum { SYSTEM_V = 0, NAMELESS = INT32_MAX, UNASKED = INT32_MAX - 1 }; /* in place of a device */

static struct table {
    _Atomic bool locked;
    /* Until a file is mapped shared and writable, it does not matter which files the others are. So a program
       that only reads pays no system call, and the kernel's list is read again if that changes. */
    _Atomic bool has_writer;
    bool has_unasked;
    size_t count;
    uint32_t users[1 << BUCKET_BITS];  /* views by a hash of their file, so that a new file needs no search */
    struct file_view views[MAX_VIEWS]; /* from the highest address down, as the kernel hands them out */
} *_Atomic table;

void aliases_assume(void)
{
    clone_words.has_aliases = 1;
}

static bool is_watching(void)
{
    return table && !clone_words.has_aliases;
}

/* The wait is bounded: the holder may be the code that a signal has interrupted, or a keeper that was killed.
 */
static bool lock(void)
{
    for (int turn = 0; is_watching(); turn++) {
        if (!atomic_exchange(&table->locked, true))
            return true;
        if (turn == TURNS)
            aliases_assume();
        else if (!process.silent)
            nap(TURN_NS);
    }
    return false;
}

static void list_mappings(void *unused);

static void unlock(void)
{
    if (table->has_writer && table->has_unasked && (process.silent || !run_apart(list_mappings, NULL)))
        aliases_assume();
    atomic_store_explicit(&table->locked, false, memory_order_release);
}

static uint32_t *users_of(const struct file_view *view)
{
    return &table->users[view->inode * HASH_MULTIPLIER >> (64 - BUCKET_BITS)];
}

static uint64_t device_of(uint64_t major, uint64_t minor)
{
    return major << 32 | minor;
}

static uint64_t end_offset(const struct file_view *view)
{
    return view->offset + view->range.end - view->range.start;
}

static struct file_view part_of(struct file_view view, struct range range)
{
    range = (struct range){MAX(range.start, view.range.start), MIN(range.end, view.range.end)};
    view.offset += range.start - view.range.start;
    view.range = range;
    return view;
}

/* A private view shows the file's changes too, in the pages that it has not written itself. */
static void check(const struct file_view *view)
{
    for (size_t i = 0, count = *users_of(view) ? table->count : 0; i < count; i++) {
        const struct file_view *other = &table->views[i];
        if (other->inode == view->inode && other->offset < end_offset(view) &&
            view->offset < end_offset(other) && other->device == view->device &&
            ((view->shared && view->writable) || (other->shared && other->writable)))
            aliases_assume();
    }
}

/* The index of the first view that starts below `address`. */
static size_t first_below(uint64_t address)
{
    size_t low = 0;
    for (size_t high = table->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (table->views[middle].range.start < address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void insert(struct file_view view)
{
    if (view.range.start >= view.range.end)
        return;
    if (table->count == MAX_VIEWS) {
        aliases_assume();
        return;
    }
    size_t index = table->count++;
    for (; index && table->views[index - 1].range.start < view.range.start; index--)
        table->views[index] = table->views[index - 1];
    table->views[index] = view;
    ++*users_of(&view);
}

/* Takes the highest view's part in `range` out of the table. Its range is empty if there was none. */
static struct file_view take(struct range range)
{
    size_t index = first_below(range.end);
    if (range.start >= range.end || index == table->count || table->views[index].range.end <= range.start)
        return (struct file_view){0};
    struct file_view view = table->views[index];
    --*users_of(&view);
    for (table->count--; index < table->count; index++)
        table->views[index] = table->views[index + 1];
    insert(part_of(view, (struct range){range.end, UINT64_MAX}));
    insert(part_of(view, (struct range){0, range.start}));
    return part_of(view, range);
}

static void clear(struct range range)
{
    while (take(range).range.end)
        continue;
}

static void put(struct file_view view)
{
    clear(view.range);
    check(&view);
    insert(view);
    table->has_unasked |= view.device == UNASKED;
    if (view.shared && view.writable && view.device != NAMELESS && view.device != SYSTEM_V)
        table->has_writer = true;
}

static void add(struct file_view view)
{
    if (lock()) {
        put(view);
        unlock();
    }
}

void aliases_unmap(struct range range)
{
    if (lock()) {
        clear(range);
        unlock();
    }
}

void aliases_protected(struct range range, bool writable)
{
    if (!lock())
        return;
    for (struct file_view view; (view = take(range)).range.end; range.end = view.range.start) {
        view.writable = writable;
        put(view);
    }
    unlock();
}

struct file_view aliases_view_at(uint64_t address)
{
    struct file_view view = {0};
    if (lock()) {
        size_t index = first_below(address + 1);
        if (index < table->count && range_holds(table->views[index].range, address))
            view = part_of(table->views[index], (struct range){address, UINT64_MAX});
        unlock();
    }
    return view;
}

void aliases_moved(struct file_view view, struct range left, struct range taken)
{
    if (!lock())
        return;
    for (struct file_view old; (old = take(left)).range.end; left.end = old.range.start)
        if (old.inode != view.inode) /* another thread's, since */
            insert(old);
    clear(taken);
    if (view.range.end) {
        view.range = taken;
        put(view);
    }
    unlock();
}

/* Gives the file's type, or 0. A plain stat would ask for its times too, for which a network file system
   writes it back. */
static unsigned identify(int directory, const char *path, struct file_view *view)
{
    struct statx status = {0};
    if (SYS(statx, directory, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &status) < 0)
        return 0;
    view->device = device_of(status.stx_dev_major, status.stx_dev_minor);
    view->inode = status.stx_ino;
    return status.stx_mode & S_IFMT ?: S_IFCHR; /* as for io_uring, which has none */
}

/* Each shared mapping of no file or of a device counts as a file of its own. To most devices, an offset is a
 * token and no place. */
void aliases_mapped(struct range range, long protection, long flags, int fd, uint64_t offset)
{
    static _Atomic uint64_t nameless_count;
    if (!is_watching())
        return;
    struct file_view view = {range, NAMELESS, 0, offset, flags & MAP_SHARED, protection & PROT_WRITE};
    if (!(flags & MAP_ANONYMOUS) && !table->has_writer && !(view.shared && view.writable)) {
        add((struct file_view){range, UNASKED, ++nameless_count, 0, view.shared, view.writable});
        return;
    }
    unsigned type = flags & MAP_ANONYMOUS ? S_IFCHR : process.silent ? 0 : identify(fd, "", &view);
    if (S_ISREG(type) || S_ISBLK(type))
        add(view);
    else if (view.shared && !type)
        aliases_assume();
    else if (view.shared)
        add((struct file_view){range, NAMELESS, ++nameless_count, 0, true, view.writable});
    else if (flags & MAP_FIXED)
        aliases_unmap(range);
}

void aliases_attached(uint64_t address, int segment, bool writable)
{
    struct shmid_ds status = {0};
    if (!is_watching())
        return;
    if (process.silent || SYS(shmctl, segment, IPC_STAT, &status) < 0)
        aliases_assume();
    add((struct file_view){
        {address, address + align_up(status.shm_segsz, PAGE)}, SYSTEM_V, segment, 0, true, writable});
}

void aliases_detach(uint64_t address)
{
    if (!lock())
        return;
    /* Calls of mprotect may have split the segment. */
    for (size_t i = table->count; i-- > 0;)
        if (table->views[i].device == SYSTEM_V &&
            table->views[i].range.start - table->views[i].offset == address)
            take(table->views[i].range);
    unlock();
}

/* "START-END RIGHTS OFFSET MAJOR:MINOR INODE PATH", from the lowest address up. */
static void note_mapping(char *line, void *unused)
{
    (void)unused;
    struct file_view view = {.range.start = number_of(next_field(&line, '-'), 16)};
    view.range.end = number_of(next_field(&line, ' '), 16);
    const char *rights = next_field(&line, ' ');
    view.writable = rights[1] == 'w';
    view.shared = rights[3] == 's';
    view.offset = number_of(next_field(&line, ' '), 16);
    uint64_t major = number_of(next_field(&line, ':'), 16), minor = number_of(next_field(&line, ' '), 16);
    view.device = device_of(major, minor);
    view.inode = number_of(next_field(&line, ' '), 10);
    while (*line == ' ')
        line++;
    struct file_view named = view;
    unsigned type = *line == '/' ? identify(AT_FDCWD, line, &named) : 0;
    if (after_prefix(line, "/SYSV"))
        view.device = SYSTEM_V;
    else if (named.inode == view.inode) /* on Btrfs and overlays, the device is not the one listed */
        view.device = named.device;
    if ((*line == '/' || after_prefix(line, "[anon_shmem:")) && !S_ISCHR(type))
        put(view);
}

static void list_mappings(void *unused)
{
    table->has_unasked = false;
    if (read_lines("/proc/thread-self/maps", note_mapping, unused) < 0)
        aliases_assume();
}

void aliases_start(void)
{
    if (table)
        return;
    struct table *fresh = map_zeros(sizeof *fresh);
    if (!fresh) {
        aliases_assume();
        return;
    }
    SYS(madvise, fresh, sizeof *fresh, MADV_NOHUGEPAGE);
    /* A call that finds no table has ended by now, so its mapping is in the file. */
    fresh->locked = true;
    table = fresh;
    list_mappings(NULL);
    unlock();
}

void aliases_forked(void)
{
    if (table && table->locked)
        aliases_assume();
}
