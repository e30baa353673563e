#include "specializer/cache/store.h"

#include "common/base/files.h"
#include "common/base/options.h"
#include "common/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#define MAGIC "autojit1" /* its last character is the version of this layout */
#define SUFFIX ".entry"
enum { HALF_DIGITS = 16, ABANDONED_SECONDS = 3600, CLAIM_POLL_NS = 2 * MS, LEAST_POLL_NS = 20 * MS };

/* A store in memory is one sparse file. Its first word is the time of the last put, and each key selects a
   slot after that. A claim is a lock in the span that the key selects, and its length is its pulse. */
enum { SLOT_SIZE = 1 << 26, SLOT_COUNT = 1 << 30, CLAIM_SPAN = 1 << 20 };

struct store {
    int directory; /* -1 in memory */
    int file;      /* has the claims, and in memory the entries */
    uint64_t opened_ns, looked_ns;
};

struct header {
    char magic[sizeof MAGIC - 1];
    struct store_key checksum; /* of the key and the blob, so an entry under another name is damaged too */
};

struct name {
    char text[(2 * (size_t)HALF_DIGITS) + sizeof SUFFIX];
};

struct store_key store_hash(struct store_key key, const void *bytes, size_t size)
{
    XXH128_hash_t hash = XXH3_128bits(bytes, size);
    uint64_t both[] = {key.high, key.low, hash.high64, hash.low64};
    hash = XXH3_128bits(both, sizeof both);
    return (struct store_key){hash.high64, hash.low64};
}

static struct name name_of(struct store_key key)
{
    struct name name;
    (void)snprintf(name.text, sizeof name.text, "%016lx%016lx" SUFFIX, key.high, key.low);
    return name;
}

/* False for any file that is not ours. */
static bool key_of(const char *name, struct store_key *key)
{
    char high[HALF_DIGITS + 1] = "";
    if (strlen(name) != sizeof(struct name) - 1)
        return false;
    memcpy(high, name, HALF_DIGITS);
    *key = (struct store_key){strtoull(high, NULL, 16), strtoull(name + HALF_DIGITS, NULL, 16)};
    return strcmp(name, name_of(*key).text) == 0;
}

static size_t cap(void)
{
    return (size_t)options.max_cache_mb << 20;
}

static int open_directory(const char *path)
{
    char *prefix = format("%s/", path);
    int error = ENOENT;
    for (char *slash = prefix; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = 0;
        if (mkdir(prefix, S_IRWXU) != 0 && errno != EEXIST && error == ENOENT)
            error = errno;
    }
    free(prefix);
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 ? fd : errno == ENOENT ? -error : -errno;
}

static struct store *make_store(int directory, int file)
{
    struct store *store = allocate(1, sizeof *store);
    *store = (struct store){directory, file, now_ns(), now_ns()};
    return store;
}

struct store *store_open(const char *path)
{
    struct stat status;
    int directory = open_directory(path);
    if (directory < 0 || fstat(directory, &status) != 0) {
        complain("%s: the cache is not used: %s", path, strerror(directory < 0 ? -directory : errno));
    } else if (status.st_uid != geteuid()) {
        complain("%s: the cache is not used: another user owns it; choose a directory of your own", path);
    } else if (status.st_mode & (S_IWGRP | S_IWOTH)) {
        complain("%s: the cache is not used: others can write it; run chmod go-w on it", path);
    } else {
        return make_store(directory,
                          openat(directory, ".claims", O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
    }
    if (directory >= 0)
        close(directory);
    return NULL;
}

struct store *store_open_memory(int fd)
{
    struct stat status;
    struct rlimit limit;
    if (fstat(fd, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & (S_IRWXG | S_IRWXO)) &&
        getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY)
        return make_store(-1, fd);
    close(fd);
    return NULL;
}

void store_close(struct store *store)
{
    close(store->file);
    close(store->directory);
    free(store);
}

/* Opened afresh, since a forked child would share the position in a duplicate. */
static DIR *open_listing(const struct store *store)
{
    int fd = openat(store->directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? NULL : fdopendir(fd);
}

static off_t slot_of(struct store_key key)
{
    return (off_t)(1 + XXH3_64bits(&key, sizeof key) % SLOT_COUNT) * SLOT_SIZE;
}

void store_remove(struct store *store, struct store_key key)
{
    if (store->directory < 0)
        fallocate(store->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, slot_of(key), SLOT_SIZE);
    else
        unlinkat(store->directory, name_of(key).text, 0);
}

struct use {
    struct store_key key;
    uint64_t at_ns, size;
};

static int newest_first(const void *a, const void *b)
{
    const struct use *left = a, *right = b;
    return (left->at_ns < right->at_ns) - (left->at_ns > right->at_ns);
}

static void trim(struct store *store)
{
    DIR *listing = open_listing(store);
    if (!listing)
        return;
    LIST(struct use) uses = {0};
    for (struct dirent *file = NULL; (file = readdir(listing));) {
        struct stat status;
        struct store_key key;
        if (fstatat(store->directory, file->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        uint64_t at_ns = (uint64_t)status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec;
        if (key_of(file->d_name, &key))
            LIST_ADD(uses, (struct use){key, at_ns, align_up(status.st_size, PAGE)});
        else if (strncmp(file->d_name, DRAFT_PREFIX, strlen(DRAFT_PREFIX)) == 0 &&
                 time(NULL) - status.st_mtime > ABANDONED_SECONDS)
            unlinkat(store->directory, file->d_name, 0);
    }
    closedir(listing);
    if (uses.items)
        qsort(uses.items, uses.count, sizeof *uses.items, newest_first);
    uint64_t total = 0;
    FOR_LIST (use, uses)
        if ((total += use->size) > cap())
            store_remove(store, use->key);
    free(uses.items);
}

/* The kernel's own stamps move only at its tick, and noatime mounts keep none of reads. */
static void mark_used(const struct store *store, struct store_key key)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    utimensat(store->directory, name_of(key).text, (struct timespec[]){now, now}, AT_SYMLINK_NOFOLLOW);
}

static struct header header_for(struct store_key key, const void *blob, size_t size)
{
    struct header header = {.checksum = store_hash(key, blob, size)};
    memcpy(header.magic, MAGIC, sizeof header.magic);
    return header;
}

struct slot_header {
    uint64_t size;
    struct store_key checksum;
};

static int put_in_memory(struct store *store, struct store_key key, const void *blob, size_t size)
{
    struct slot_header header = {size, store_hash(key, blob, size)};
    struct stat status;
    if (size > SLOT_SIZE - sizeof header || fstat(store->file, &status) < 0 ||
        (size_t)status.st_blocks * S_BLKSIZE + size > cap())
        return -EFBIG;
    struct iovec parts[] = {{&header, sizeof header}, {(void *)blob, size}};
    if (pwritev(store->file, parts, COUNT_OF(parts), slot_of(key)) != (ssize_t)(sizeof header + size))
        return -ENOSPC;
    return pwrite(store->file, &(uint64_t){now_ns()}, sizeof(uint64_t), 0) < 0 ? -errno : 0;
}

static void *get_from_memory(struct store *store, struct store_key key, size_t *size)
{
    struct slot_header header;
    if (pread(store->file, &header, sizeof header, slot_of(key)) != sizeof header || header.size > SLOT_SIZE)
        return NULL;
    void *blob = allocate(header.size + 1, 1);
    *size = MAX(pread(store->file, blob, header.size, slot_of(key) + (off_t)sizeof header), 0);
    struct store_key checksum = store_hash(key, blob, *size);
    if (memcmp(&checksum, &header.checksum, sizeof checksum) == 0)
        return blob;
    free(blob);
    return NULL;
}

int store_put(struct store *store, struct store_key key, const void *blob, size_t size)
{
    if (store->directory < 0)
        return put_in_memory(store, key, blob, size);
    if (size > cap() - sizeof(struct header))
        return -EFBIG;
    struct header *entry = allocate(1, sizeof *entry + size);
    *entry = header_for(key, blob, size);
    memcpy(entry + 1, blob, size);
    int result = file_replace(store->directory, name_of(key).text, 0600, entry, sizeof *entry + size);
    free(entry);
    if (!result)
        mark_used(store, key);
    trim(store);
    return result;
}

void *store_get(struct store *store, struct store_key key, size_t *size)
{
    if (store->directory < 0)
        return get_from_memory(store, key, size);
    int fd = openat(store->directory, name_of(key).text, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    char *entry = NULL;
    size_t entry_size = 0;
    struct stat status;
    /* Others may have planted an entry before the directory was closed to them. */
    if (fstat(fd, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH)))
        (void)file_read(fd, cap(), &entry, &entry_size);
    close(fd);
    if (entry_size >= sizeof(struct header)) {
        *size = entry_size - sizeof(struct header);
        struct header expected = header_for(key, entry + sizeof expected, *size);
        if (memcmp(entry, &expected, sizeof expected) == 0) {
            mark_used(store, key);
            return memmove(entry, entry + sizeof expected, *size);
        }
    }
    log_line("cache entry %s is damaged, and is removed", name_of(key).text);
    store_remove(store, key);
    free(entry);
    return NULL;
}

uint64_t store_version(struct store *store)
{
    uint64_t now = now_ns();
    if (store->directory < 0)
        (void)pread(store->file, &store->looked_ns, sizeof store->looked_ns, 0);
    else if (now - store->looked_ns >= MAX(LEAST_POLL_NS, (now - store->opened_ns) / 8))
        store->looked_ns = now;
    return store->looked_ns | 1;
}

/* A record lock, unlike flock, is not passed on to children, and NFS carries it between hosts. */
static int lock(const struct store *store, int command, struct flock *range, struct store_key key)
{
    range->l_start = (off_t)(XXH3_64bits(&key, sizeof key) >> 2) & -CLAIM_SPAN;
    return fcntl(store->file, command, range) == 0 ? 0 : -errno;
}

int store_claim(struct store *store, struct store_key key, uint64_t timeout_ns)
{
    for (uint64_t start = now_ns();; sleep_ns(CLAIM_POLL_NS)) {
        int result = lock(store, F_SETLK, &(struct flock){F_WRLCK, .l_len = 1}, key);
        if (result != -EAGAIN && result != -EACCES)
            return result;
        if (now_ns() - start >= timeout_ns)
            return -ETIMEDOUT;
    }
}

void store_release(struct store *store, struct store_key key)
{
    (void)lock(store, F_SETLK, &(struct flock){F_UNLCK, .l_len = CLAIM_SPAN}, key);
}

void store_renew(struct store *store, struct store_key key, unsigned pulse)
{
    (void)lock(store, F_SETLK, &(struct flock){F_WRLCK, .l_len = MIN(1 + pulse, CLAIM_SPAN - 1)}, key);
}

unsigned store_pulse(struct store *store, struct store_key key)
{
    struct flock range = {F_WRLCK, .l_len = 1};
    return lock(store, F_GETLK, &range, key) == 0 && range.l_type != F_UNLCK ? (unsigned)range.l_len : 0;
}

static int latest_first(const void *a, const void *b)
{
    const struct store_file *left = a, *right = b;
    return (left->used_ns < right->used_ns) - (left->used_ns > right->used_ns);
}

int store_list(const char *path, store_files *files)
{
    DIR *listing = opendir(path);
    if (!listing)
        return -errno;
    int directory = dirfd(listing);
    for (struct dirent *file = NULL; directory >= 0 && (file = readdir(listing));) {
        struct stat status;
        if (key_of(file->d_name, &(struct store_key){0}) &&
            fstatat(directory, file->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode))
            LIST_ADD(*files,
                     (struct store_file){format("%s/%s", path, file->d_name),
                                         (uint64_t)status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec,
                                         status.st_size});
    }
    closedir(listing);
    if (files->items)
        qsort(files->items, files->count, sizeof *files->items, latest_first);
    return 0;
}

bool store_peek(const char *path, void *start, size_t size)
{
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    bool is_read = pread(fd, start, size, sizeof(struct header)) == (ssize_t)size;
    close(fd);
    return is_read;
}
