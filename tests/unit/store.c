#include "specializer/cache/store.h"
#include "common/base/files.h"
#include "common/base/options.h"
#include "tests/unit/scratch.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define ENTRY "cache/deep/00000000000000010000000000000002.entry"
static const struct store_key key = {1, 2}, other = {2, 1};
static struct store *store;

static int set_up(void **state)
{
    options_reset();
    scratch_enter(state);
    store = store_open("cache/deep");
    return !store;
}

static int tear_down(void **state)
{
    store_close(store);
    return scratch_leave(state);
}

static bool has(struct store_key wanted)
{
    size_t size = 0;
    void *blob = store_get(store, wanted, &size);
    bool found = blob;
    free(blob);
    return found;
}

static void expect_text(const char *text)
{
    size_t size = 0;
    char *blob = store_get(store, key, &size);
    assert_non_null(blob);
    assert_int_equal(size, strlen(text));
    assert_memory_equal(blob, text, size);
    free(blob);
}

static void puts_gets_and_removes(void **state)
{
    (void)state;
    assert_false(has(key));
    assert_int_equal(store_put(store, key, "", 0), 0);
    expect_text("");
    assert_int_equal(store_put(store, key, "second", 6), 0);
    expect_text("second");
    assert_int_equal(store_put(store, other, "x", 1), 0);
    store_remove(store, key);
    assert_false(has(key));
    assert_true(has(other));
}

static void keys_depend_on_the_pieces(void **state)
{
    (void)state;
    struct store_key none = {0};
    struct store_key a = store_hash(store_hash(none, "ab", 2), "c", 1);
    struct store_key b = store_hash(store_hash(none, "a", 1), "bc", 2);
    assert_int_not_equal(a.low, b.low);
    assert_int_not_equal(store_hash(key, "c", 1).low, store_hash(other, "c", 1).low);
}

static void any_cut_or_flipped_byte_reads_as_absent(void **state)
{
    (void)state;
    struct stat status;
    store_put(store, key, "some blob", 9);
    assert_int_equal(stat(ENTRY, &status), 0);
    for (off_t at = 0; at < 2 * status.st_size; at++) {
        store_put(store, key, "some blob", 9);
        int fd = open(ENTRY, O_RDWR);
        uint8_t byte = 0;
        pread(fd, &byte, 1, at / 2);
        byte ^= 1 << at / 2 % 8;
        assert_true(at % 2 ? pwrite(fd, &byte, 1, at / 2) == 1 : ftruncate(fd, at / 2) == 0);
        close(fd);
        assert_false(has(key));
        assert_int_equal(access(ENTRY, F_OK), -1);
    }
    store_put(store, other, "moved", 5);
    assert_int_equal(rename("cache/deep/00000000000000020000000000000001.entry", ENTRY), 0);
    assert_false(has(key));
}

static void refuses_what_others_can_write(void **state)
{
    (void)state;
    struct stat status;
    stat("cache/deep", &status);
    assert_int_equal(status.st_mode & ALLPERMS, 0700);
    store_put(store, key, "x", 1);
    chmod(ENTRY, 0666);
    assert_false(has(key));
    for (const mode_t *mode = (mode_t[]){0770, 0707, 01777, 0}; *mode; mode++) {
        chmod("cache", *mode);
        assert_null(store_open("cache"));
        assert_string_equal(scratch_stderr(), "autojit: cache: the cache is not used: others can write it; "
                                              "run chmod go-w on it\n");
    }
    chmod("cache", 0700);
    assert_null(store_open(chown("cache", geteuid() + 1, -1) == 0 ? "cache" : "/"));
    assert_non_null(strstr(scratch_stderr(), "another user owns it"));
    scratch_write("file", "");
    assert_null(store_open("file"));
    assert_non_null(strstr(scratch_stderr(), "Not a directory"));
}

static void a_failed_write_keeps_the_old_entry(void **state)
{
    (void)state;
    store_put(store, key, "old", 3);
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){10, limit.rlim_max});
    int result = store_put(store, key, "new", 3);
    setrlimit(RLIMIT_FSIZE, &limit);
    assert_int_equal(result, -EFBIG);
    expect_text("old");
}

static void drops_the_least_recently_used(void **state)
{
    (void)state;
    static char blob[1 << 20];
    options.max_cache_mb = 1;
    scratch_write("cache/deep/notes.txt", "mine");
    scratch_write("cache/deep/" DRAFT_PREFIX "old", "");
    scratch_write("cache/deep/" DRAFT_PREFIX "new", "");
    utimensat(AT_FDCWD, "cache/deep/" DRAFT_PREFIX "old", (struct timespec[2]){0}, 0);
    assert_int_equal(store_put(store, key, blob, sizeof blob), -EFBIG);
    for (uint64_t i = 0; i < 5; i++) {
        assert_int_equal(store_put(store, (struct store_key){i, 0}, blob, 300000), 0);
        assert_true(has((struct store_key){0, 0}));
    }
    for (uint64_t i = 1; i < 5; i++)
        assert_int_equal(has((struct store_key){i, 0}), i >= 3);
    assert_int_equal(access("cache/deep/notes.txt", F_OK), 0);
    assert_int_equal(access("cache/deep/" DRAFT_PREFIX "new", F_OK), 0);
    assert_int_equal(access("cache/deep/" DRAFT_PREFIX "old", F_OK), -1);
}

static int child_status(void)
{
    int status = 0;
    assert_true(wait(&status) > 0 && WIFEXITED(status));
    return WEXITSTATUS(status);
}

static int claim_in_child(struct store_key wanted)
{
    if (fork() == 0)
        _exit(-store_claim(store, wanted, (uint64_t)5 * MS));
    return child_status();
}

static void a_claim_ends_at_release_or_death(void **state)
{
    (void)state;
    assert_int_equal(store_claim(store, key, 0), 0);
    assert_int_equal(claim_in_child(key), ETIMEDOUT);
    assert_int_equal(claim_in_child(other), 0);
    assert_int_equal(store_claim(store, other, 0), 0);
    store_release(store, key);
    assert_int_equal(claim_in_child(key), 0);
}

static void ranks_make_each_entry_once(void **state)
{
    (void)state;
    enum { RANKS = 4, ENTRIES = 20 };
    for (int rank = 0; rank < RANKS; rank++) {
        if (fork() != 0)
            continue;
        int made = 0;
        store = store_open("cache/deep");
        for (struct store_key next = {0}; next.low < ENTRIES; next.low++) {
            if (store_claim(store, next, (uint64_t)60 * SECOND) == 0 && !has(next)) {
                sleep_ns(MS);
                made += store_put(store, next, "clone", 5) == 0;
            }
            store_release(store, next);
        }
        _exit(made);
    }
    int made = 0;
    for (int rank = 0; rank < RANKS; rank++)
        made += child_status();
    assert_int_equal(made, ENTRIES);
}

static int set_up_memory(void **state)
{
    options_reset();
    scratch_enter(state);
    int fd = memfd_create("store", 0);
    fchmod(fd, 0600);
    store = store_open_memory(fd);
    return !store;
}

static void memory_is_private_and_capped(void **state)
{
    (void)state;
    int fd = memfd_create("store", 0);
    fchmod(fd, 0604);
    assert_null(store_open_memory(fd));
    static char blob[600000];
    options.max_cache_mb = 1;
    uint64_t version = store_version(store);
    assert_int_equal(store_version(store), version);
    assert_int_equal(store_put(store, key, blob, sizeof blob), 0);
    assert_int_not_equal(store_version(store), version);
    assert_int_equal(store_put(store, other, blob, sizeof blob), -EFBIG);
    assert_true(has(key));
    store_remove(store, key);
    assert_int_equal(store_put(store, other, blob, sizeof blob), 0);
}

static int pulse_in_child(struct store_key wanted)
{
    if (fork() == 0)
        _exit((int)store_pulse(store, wanted));
    return child_status();
}

static void others_see_a_claim_renewed(void **state)
{
    (void)state;
    assert_int_equal(store_claim(store, key, 0), 0);
    assert_int_equal(store_pulse(store, key), 0);
    assert_int_equal(pulse_in_child(other), 0);
    for (int pulse = 1, last = 0; pulse < 4; pulse++) {
        int seen = pulse_in_child(key);
        assert_true(seen > last);
        last = seen;
        store_renew(store, key, pulse);
    }
    store_release(store, key);
    assert_int_equal(pulse_in_child(key), 0);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
#define IN_MEMORY(name)                                          \
    {                                                            \
        #name "_in_memory", name, set_up_memory, tear_down, NULL \
    }
    const struct CMUnitTest tests[] = {
        TEST(puts_gets_and_removes),
        TEST(keys_depend_on_the_pieces),
        TEST(any_cut_or_flipped_byte_reads_as_absent),
        TEST(refuses_what_others_can_write),
        TEST(a_failed_write_keeps_the_old_entry),
        TEST(drops_the_least_recently_used),
        TEST(a_claim_ends_at_release_or_death),
        TEST(ranks_make_each_entry_once),
        TEST(others_see_a_claim_renewed),
        IN_MEMORY(puts_gets_and_removes),
        IN_MEMORY(a_claim_ends_at_release_or_death),
        IN_MEMORY(others_see_a_claim_renewed),
        cmocka_unit_test_setup_teardown(memory_is_private_and_capped, set_up_memory, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
