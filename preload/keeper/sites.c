#include "preload/keeper/sites.h"

#include "common/protocol/packed_format.h"
#include "preload/keeper/code.h"
#include "preload/process/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>

enum { PATH_SIZE = 512, PATIENCE_NS = 500 * MS, TURN_NS = 100 * US };

struct entry {
    struct site_plan plan;
    _Atomic uint64_t target, settled;
    _Atomic bool patched; /* set before the bytes change, and cleared after */
    _Atomic bool unloaded;
    long fd; /* the keeper's */
    uint64_t inode;
    char path[PATH_SIZE]; /* for a later keeper */
};

static struct entry entries[MAX_SITES];
static _Atomic size_t count;
static _Atomic uint64_t unload_count;

/* Each side raises its own flag and then reads the other's, so at most one goes ahead. */
static _Atomic unsigned unloading;
static _Atomic bool patching;

static bool is_loop(const struct entry *entry)
{
    return !entry->plan.original;
}

/* A thread may see either store first: the diverted dispatch tests the target before it calls. */
static void store_in_slot(struct format_slot *slot, uint64_t target)
{
    __atomic_store_n(&slot->target, target, __ATOMIC_SEQ_CST);
    __atomic_store_n(&slot->table, target ? slot->diverting_table : slot->plain_table, __ATOMIC_SEQ_CST);
}

static long store_target(struct entry *entry, uint64_t target)
{
    if (!is_loop(entry))
        code_site_words()->slots[entry - entries] = target ? target : entry->plan.original;
    else if (process.silent || is_writable(entry->plan.key))
        store_in_slot(pointer_to(entry->plan.key), target);
    else
        return -EFAULT;
    return 0;
}

static long set_patched(struct entry *entry, bool patched)
{
    const struct site_plan *plan = &entry->plan;
    if (is_loop(entry) || entry->patched == patched)
        return 0;
    entry->patched = true;
    long result =
        code_edit(&(struct edit){plan->address, plan->size, patched ? plan->before : plan->after,
                                 patched ? plan->after : plan->before, entry->fd, plan->page_offset});
    /* Bytes that are not ours need no undoing. */
    entry->patched = result == 0 ? patched : !patched && result != -ESTALE;
    return result;
}

static long aim(struct entry *entry, uint64_t target, bool settle)
{
    if (entry->unloaded)
        return -ESTALE;
    entry->target = target ? target : entry->target;
    long result = store_target(entry, target);
    if (result == 0)
        result = set_patched(entry, target != 0);
    if (result == 0 || !target) {
        entry->settled = settle ? target : entry->settled;
        entry->target = target;
    }
    return result;
}

long sites_aim(uint64_t index, uint64_t target, bool settle)
{
    if (index >= count)
        return -EINVAL;
    patching = true;
    long result = unloading ? -EAGAIN : aim(&entries[index], target, settle);
    patching = false;
    return result;
}

long sites_find(uint64_t key, struct site_facts *facts)
{
    size_t index = 0;
    if (unloading)
        return -EAGAIN;
    while (index < count && (entries[index].plan.key != key || entries[index].unloaded))
        index++;
    if (index == MAX_SITES)
        return -ENOSPC;
    struct site_words *words = code_site_words();
    *facts = (struct site_facts){(uint64_t)&words->slots[index], (uint64_t)&words->arrivals[index],
                                 entries[index].plan.original, entries[index].settled, index < count};
    return (long)index;
}

static uint64_t inode_of(long fd)
{
    struct stat status = {0};
    SYS(fstat, fd, &status);
    return status.st_ino;
}

static long keep_file(struct entry *entry, long fd)
{
    struct text path = {entry->path, PATH_SIZE, 0, false};
    entry->fd = SYS(dup, fd);
    if (entry->fd < 0)
        return entry->fd;
    entry->inode = inode_of(entry->fd);
    descriptor_path(entry->fd, &path);
    return 0;
}

static long add(const struct site_plan *plan, long fd)
{
    struct entry *entry = &entries[count];
    entry->plan = *plan;
    long result = is_loop(entry) ? (is_writable(plan->key) ? 0 : -EFAULT) : keep_file(entry, fd);
    if (result == 0)
        count++;
    return result;
}

long sites_open(uint64_t index, uint64_t planned_unload_count, const struct site_plan *plan, long fd)
{
    if (index != count || index == MAX_SITES || plan->size > MAX_PATCH_SIZE ||
        (!plan->original && plan->key % sizeof(struct format_slot)))
        return -EINVAL;
    patching = true;
    long result = unloading ? -EAGAIN : planned_unload_count != unload_count ? -ESTALE : add(plan, fd);
    patching = false;
    return result;
}

static void aim_patiently(size_t index, uint64_t target, uint64_t deadline)
{
    while (sites_aim(index, target, true) == -EAGAIN && monotonic_ns() < deadline)
        nap(TURN_NS);
}

void sites_inherit(void)
{
    uint64_t deadline = monotonic_ns() + PATIENCE_NS;
    for (size_t i = 0; i < count; i++) {
        struct entry *entry = &entries[i];
        entry->fd = is_loop(entry) ? -1 : SYS(open, entry->path, O_RDONLY | O_NONBLOCK);
        if (entry->fd >= 0 && inode_of(entry->fd) != entry->inode) {
            SYS(close, entry->fd);
            entry->fd = -1;
        }
        /* A program that moves its code may have copied a patch before it was undone. */
        entry->patched = !is_loop(entry) && !entry->unloaded;
        aim_patiently(i, 0, deadline);
    }
}

void sites_end_diversion(uint64_t index)
{
    if (index < count)
        aim_patiently(index, entries[index].settled, monotonic_ns() + PATIENCE_NS);
}

void sites_leave(void)
{
    uint64_t deadline = monotonic_ns() + PATIENCE_NS;
    for (size_t i = 0; i < count; i++)
        aim_patiently(i, entries[i].settled, deadline);
}

void sites_fall_back(void)
{
    patching = false;
    for (struct entry *entry = entries; entry < entries + count; entry++)
        if (!entry->unloaded && entry->target != entry->settled) {
            store_target(entry, entry->settled);
            entry->target = entry->settled;
        }
}

bool sites_unsettle(void)
{
    bool patched = false;
    for (struct entry *entry = entries; entry < entries + count; entry++) {
        entry->settled = 0;
        patched |= entry->patched && !entry->unloaded;
    }
    sites_fall_back();
    return patched;
}

bool sites_forget(void)
{
    for (struct entry *entry = entries; entry < entries + count; entry++)
        if (entry->patched && !entry->unloaded)
            return false;
    for (struct entry *entry = entries; entry < entries + count; entry++)
        entry->unloaded = true;
    return true;
}

bool sites_any_settled(void)
{
    for (size_t i = 0; i < count; i++)
        if (entries[i].settled)
            return true;
    return false;
}

uint64_t sites_unload_count(void)
{
    return unload_count;
}

void sites_forked(void)
{
    unloading = 0;
}

bool sites_begin_unload(void)
{
    unloading++;
    for (uint64_t waited = 0; patching && waited < PATIENCE_NS; waited += TURN_NS)
        nap(TURN_NS);
    return !patching;
}

void sites_end_unload(bool unloaded)
{
    for (size_t i = 0; unloaded && i < count; i++) {
        struct dl_find_object object;
        if (_dl_find_object(pointer_to(entries[i].plan.key), &object))
            entries[i].unloaded = true;
    }
    unload_count += unloaded;
    /* A destructor may have forked, and the child starts from zero. */
    for (unsigned seen = unloading; seen && !atomic_compare_exchange_weak(&unloading, &seen, seen - 1);)
        continue;
}
