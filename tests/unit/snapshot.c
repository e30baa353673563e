/* The test is its own application: stages copy its memory and run its functions, and a thread plays the
   keeper. */
// NOLINTBEGIN(clang-analyzer-core.FixedAddressDereference,clang-analyzer-unix.Malloc): it runs on the stage
#include "specializer/replay/snapshot.h"
#include "specializer/replay/stage/protocol.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>
#include <xmmintrin.h>

#include <cmocka.h>

static struct app_facts facts;
static _Atomic uint64_t bytes_read, reads, last_read;

static void *keep(void *lane)
{
    for (struct request request; read(*(int *)lane, &request, sizeof request) == sizeof request;) {
        struct reply reply = {.sequence = request.sequence};
        struct iovec parts[] = {{&reply, sizeof reply}, {&facts, sizeof facts}};
        if (request.kind == REQUEST_read) {
            parts[1] = (struct iovec){(void *)request.arguments[0], request.arguments[1]};
            reads++;
            bytes_read += request.arguments[1];
            last_read = request.arguments[0];
        }
        if (writev(*(int *)lane, parts, COUNT_OF(parts)) < 0) {
            reply.result = -EFAULT;
            writev(*(int *)lane, parts, 1);
        }
    }
    return NULL;
}

static void start_keeper(void)
{
    static int ends[2], lane;
    pthread_t keeper;
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
    lane = fcntl(ends[1], F_DUPFD, SUPERVISOR_FD + 1);
    assert_int_equal(dup2(ends[0], SUPERVISOR_FD), SUPERVISOR_FD);
    assert_int_equal(pthread_create(&keeper, NULL, keep, &lane), 0);
}

enum { ARENA_PAGES = 8 };

static struct snapshot *snapshot;
static struct hold held;
static uint8_t filler;

static void reopen(void)
{
    snapshot_close(snapshot);
    snapshot = snapshot_open();
    assert_non_null(snapshot);
    snapshot_attach(snapshot, &held);
}

static void *map(size_t size, int protection, int sharing)
{
    void *memory = mmap(NULL, size, protection, sharing | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_true(memory != MAP_FAILED);
    return memory;
}

static void *map_private(size_t size)
{
    return map(size, PROT_READ | PROT_WRITE, MAP_PRIVATE);
}

static int set_up(void **state)
{
    (void)state;
#define X(name) facts.runtime[RUNTIME_##name] = (uint64_t)dlsym(RTLD_DEFAULT, #name);
    RUNTIME_FUNCTIONS(X)
#undef X
    facts.arena_code = (uint64_t)map(ARENA_PAGES * PAGE, PROT_NONE, MAP_PRIVATE);
    facts.arena_data = facts.arena_code + ARENA_PAGES / 2 * PAGE;
    facts.arena_end = facts.arena_code + ARENA_PAGES * PAGE;
    mprotect((void *)facts.arena_data, facts.arena_end - facts.arena_data, PROT_READ | PROT_WRITE);
    held = (struct hold){.thread_pointer = (uint64_t)__builtin_thread_pointer(),
                         .stack_pointer = (uint64_t)__builtin_frame_address(0),
                         .mxcsr = 0x1f80,
                         .x87_control = 0x37f};
    facts.frame_table = (uint64_t)map_private(PAGE) + 8;
    facts.keeper_pid = getpid();
    assert_int_equal(app_connect(), 0);
    filler = 0xa5;
    reopen();
    return 0;
}

static struct run_result run_within(uint64_t limit_ns, void *function, uint64_t a, uint64_t b)
{
    return snapshot_run(snapshot, &(struct run){(uint64_t)function, {a, b}, limit_ns, filler});
}

#define RUN(function, a, b) run_within(10ULL * SECOND, (void *)(function), (uint64_t)(a), (uint64_t)(b))
#define RETURNS(function, a, b) assert_int_equal(RUN(function, a, b).end, RUN_RETURNED)
#define ENDS(call, how, why)                 \
    do {                                     \
        struct run_result ended = (call);    \
        assert_int_equal(ended.end, how);    \
        assert_int_equal(ended.detail, why); \
    } while (0)
#define TEST(name) static void name(void **state __attribute__((unused)))

static uint64_t staged_word(const volatile void *address)
{
    uint64_t word = 0;
    assert_int_equal(snapshot_read(snapshot, (uint64_t)address, &word, sizeof word), 0);
    return word;
}

static volatile uint64_t result, second_result;

static void add(volatile uint64_t *word, uint64_t amount)
{
    *word += amount;
}

static void load(const volatile uint64_t *word)
{
    result = *word;
}

TEST(runs_start_from_the_first_copy_and_leave_the_application_alone)
{
    uint64_t *words[] = {map_private(PAGE), map(PAGE, PROT_READ | PROT_WRITE, MAP_SHARED), &(uint64_t){0}};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        *words[i] = 40;
    reopen();
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        RETURNS(add, words[i], 2);
        assert_int_equal(staged_word(words[i]), 42);
        assert_int_equal(*words[i], 40);
        *words[i] = 1000;
        RETURNS(add, words[i], 3);
        assert_int_equal(staged_word(words[i]), 43);
    }
    assert_int_equal(snapshot_read(snapshot, 8, &(uint64_t){0}, 8), -EFAULT);
}

static void sum_arguments(uint64_t a, uint64_t b, uint64_t c, uint64_t d)
{
    *(uint64_t *)SCRATCH_ADDRESS += a + 10 * b + 100 * c + 1000 * d;
}

TEST(a_snapshot_that_follows_another_has_its_pages_and_the_data_of_its_own_hold)
{
    volatile uint64_t *words = map_private(PAGE);
    RETURNS(add, words, 1);
    struct snapshot *earlier = snapshot;
    snapshot = snapshot_open();
    snapshot_attach(snapshot, &held);
    page_trail trail = {0};
    snapshot_trace(earlier, false, &trail);
    snapshot_close(earlier);
    snapshot_follow(snapshot, &trail);
    free(trail.items);
    *words = 40;
    snapshot_attach(snapshot, &held);
    uint64_t reads_before = reads;
    RETURNS(add, words, 2);
    assert_int_equal(reads, reads_before);
    assert_int_equal(staged_word(words), 42);
}

TEST(scratch_is_shared_and_neither_reset_nor_compared)
{
    uint64_t *scratch = scratch_memory();
    *scratch = 0;
    struct run run = {(uint64_t)sum_arguments, {1, 2, 3, 4}, SECOND, 0};
    snapshot_run(snapshot, &run);
    snapshot_expect(snapshot);
    snapshot_run(snapshot, &run);
    assert_int_equal(*scratch, 2 * 4321);
    assert_int_equal(snapshot_difference(snapshot, LIKE_EXACTLY), 0);
}

static _Thread_local volatile uint64_t per_thread;

static void read_thread_state(void)
{
    uint16_t control;
    __asm__ volatile("fnstcw %0" : "=m"(control));
    result = per_thread++;
    second_result = (uint64_t)control << 32 | _mm_getcsr();
    _mm_setcsr(0x1f80);
}

TEST(code_has_the_held_threads_state)
{
    per_thread = 77;
    held.mxcsr = 0xdfc0;
    held.x87_control = 0xb7f;
    reopen();
    for (int i = 0; i < 2; i++) {
        RETURNS(read_thread_state, 0, 0);
        assert_int_equal(staged_word(&result), 77);
        assert_int_equal(staged_word(&second_result), 0xb7f0000dfc0);
    }
}

static void write_between_stores(int fd)
{
    result = 1;
    second_result = write(fd, "x", 1);
    result = 2;
}

static void read_clock(void)
{
    result = now_ns();
}

TEST(a_system_call_is_answered_and_has_no_effect)
{
    int ends[2];
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    struct run_result writing = RUN(write_between_stores, ends[1], 0);
    ENDS(writing, RUN_RETURNED, 0);
    assert_int_equal(staged_word(&result), 2);
    assert_int_equal(read(ends[0], &(char){0}, 1), -1);
    assert_int_equal(RUN(write_between_stores, ends[1], 0).effects, writing.effects);
    assert_int_not_equal(RUN(write_between_stores, ends[0], 0).effects, writing.effects);
    ENDS(RUN(read_clock, 0, 0), RUN_RETURNED, 0);
    assert_int_equal(staged_word(&result) / MS, SECOND / MS);
    ENDS(RUN(_exit, 0, 0), RUN_SYSTEM_CALL, SYS_exit_group);
    RETURNS(add, &result, 1);
}

static void divide(uint64_t divisor)
{
    result = result / divisor;
}

static void trap(void)
{
    __builtin_trap();
}

static void spin(void)
{
    for (;;)
        result++;
}

static uint64_t recurse(uint64_t depth)
{
    volatile uint64_t frame[64];
    frame[0] = depth;
    return depth ? recurse(depth - 1) + frame[0] : 0;
}

TEST(faults_and_the_limit_leave_the_stage_usable)
{
    void *read_only = map(PAGE, PROT_READ, MAP_PRIVATE), *closed = map(PAGE, PROT_NONE, MAP_PRIVATE);
    for (int i = 0; i < 2; i++) {
        ENDS(RUN(load, NULL, 0), RUN_FAULTED, SIGSEGV);
        ENDS(RUN(load, 1ULL << 63, 0), RUN_FAULTED, SIGSEGV);
        ENDS(RUN(load, closed, 0), RUN_FAULTED, SIGSEGV);
        ENDS(RUN(add, read_only, 1), RUN_FAULTED, SIGSEGV);
        ENDS(RUN(read_only, 0, 0), RUN_FAULTED, SIGSEGV);
        ENDS(RUN(divide, 0, 0), RUN_FAULTED, SIGFPE);
        ENDS(RUN(trap, 0, 0), RUN_FAULTED, SIGILL);
        ENDS(run_within(MS, (void *)spin, 0, 0), RUN_TIMED_OUT, 0);
        RETURNS(load, read_only, 0);
        RETURNS(recurse, 20000, 0);
    }
    ENDS(RUN(recurse, UINT64_MAX, 0), RUN_FAULTED, SIGSEGV);
    RETURNS(recurse, 10, 0);
}

TEST(a_device_and_the_end_of_a_file_are_not_read)
{
    /* A socket's receive window stands for a device: it is a driver's mapping that anyone may make. */
    uint8_t *device = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, socket(AF_INET, SOCK_STREAM, 0), 0);
    assert_true(device != MAP_FAILED);
    int fd = memfd_create("short", 0);
    assert_int_equal(write(fd, "12345678", 8), 8);
    uint8_t *file = mmap(NULL, 8 * PAGE, PROT_READ, MAP_PRIVATE, fd, 0);
    reopen();
    ENDS(RUN(load, device, 0), RUN_FAULTED, SIGSEGV);
    assert_int_not_equal(last_read, (uint64_t)device);
    assert_int_equal(RUN(load, file + PAGE, 0).end, RUN_FAULTED);
    RETURNS(load, file, 0);
    assert_int_equal(staged_word(&result), 0x3837363534333231);
}

static void touch_pages(const volatile uint8_t *memory, size_t size)
{
    for (size_t i = 0; i < size; i += PAGE)
        memory[i];
}

TEST(only_what_is_touched_is_copied_up_to_the_cap)
{
    uint8_t *huge = map(4ULL << 30, PROT_READ, MAP_PRIVATE);
    bytes_read = 0;
    RETURNS(touch_pages, huge + (1 << 30), 1);
    assert_in_range(bytes_read, PAGE, 64 << 10);
    reads = 0;
    RETURNS(touch_pages, huge, 8 << 20);
    assert_in_range(reads, 1, (8 << 20) / MAX_PAYLOAD + 8);
    assert_int_equal(RUN(touch_pages, huge, 4ULL << 30).end, RUN_TOO_LARGE);
    assert_in_range(bytes_read, 60 << 20, 64 << 20);
    RETURNS(touch_pages, huge, 8 << 20);
}

TEST(the_arena_may_grow_and_its_data_is_reset_but_not_compared)
{
    uint64_t *data = (uint64_t *)facts.arena_data;
    uint32_t *frame_table = (uint32_t *)facts.frame_table;
    RETURNS(add, facts.frame_table - 8, 0);
    snapshot_expect(snapshot);
    for (int block = 0; block < 3; block++) {
        uint8_t *code = (uint8_t *)facts.arena_code + block * PAGE;
        uint64_t *word = data + block * PAGE / 8;
        mprotect(code, PAGE, PROT_READ | PROT_WRITE);
        memcpy(code, (uint8_t[]){0x48, 0x01, 0x37, 0xc3}, 4); /* add %rsi, (%rdi); ret */
        mprotect(code, PAGE, PROT_READ | PROT_EXEC);
        *word = 100 + block;
        frame_table[2] = block + 1;
        frame_table[3 + 2 * block] = 7 + block;
        RETURNS(code, word, 2);
        RETURNS(code, word, 2);
        assert_int_equal(staged_word(word), 102 + block);
        assert_int_equal(staged_word(&frame_table[3 + 2 * block]), 7 + block);
        assert_int_equal(snapshot_difference(snapshot, LIKE_EXACTLY), 0);
    }
}

/* Keeps the compiler from seeing through an allocation. */
static void *opaque(void *pointer)
{
    __asm__ volatile("" : "+r"(pointer) : : "memory");
    return pointer;
}

static void make_text(size_t temporary_size, char last)
{
    if (temporary_size)
        free(opaque(memset(malloc(temporary_size), 'x', temporary_size)));
    char *text = realloc(opaque(strdup("abcdefg")), 1000);
    text[6] = last;
    result = (uint64_t)text;
    second_result = malloc_usable_size(text);
}

TEST(new_blocks_are_compared_but_not_temporary_ones)
{
    RETURNS(make_text, 0, 'z');
    snapshot_expect(snapshot);
    uint64_t text = staged_word(&result);
    assert_memory_equal(&(uint64_t){staged_word((void *)text)}, "abcdefz", 8);
    assert_int_equal(staged_word((void *)(text + 992)), 0xa5a5a5a5a5a5a5a5);
    assert_in_range(staged_word(&second_result), 1000, 1024);
    for (size_t size = 1; size < 20 << 20; size *= 10) {
        RETURNS(make_text, size, 'z');
        assert_int_equal(snapshot_difference(snapshot, LIKE_EXACTLY), 0);
    }
    RETURNS(make_text, 0, 'y');
    assert_int_equal(snapshot_difference(snapshot, LIKE_EXACTLY), text + 6);
}

TEST(the_allocator_is_found_behind_a_plt_entry)
{
    __asm__("mov $free, %k0" : "=r"(facts.runtime[RUNTIME_free])); /* as code built with -fno-pic takes it */
    assert_int_equal(app_connect(), 0);
    reopen();
    RETURNS(make_text, 10, 'z');
    assert_true(range_holds(STORE_RANGE(heap), staged_word(&result)));
}

static void churn(size_t size, size_t count)
{
    while (count--)
        free(opaque(calloc(size, 1)));
}

static void leak(size_t size, size_t count)
{
    while (count--)
        opaque(malloc(size));
}

static void free_twice(void)
{
    void *block = opaque(malloc(1)), *again = opaque(block);
    free(block);
    free(again);
}

TEST(the_heap_reuses_blocks_and_has_a_cap)
{
    RETURNS(churn, 1 << 20, 200);
    snapshot_expect(snapshot);
    RETURNS(leak, 24, 1);
    assert_true(range_holds(STORE_RANGE(heap), snapshot_difference(snapshot, LIKE_EXACTLY)));
    assert_int_equal(RUN(leak, 1 << 20, 200).end, RUN_TOO_LARGE);
    assert_int_equal(RUN(leak, SIZE_MAX, 1).end, RUN_TOO_LARGE);
    ENDS(RUN(free_twice, 0, 0), RUN_FAULTED, SIGABRT);
    RETURNS(churn, 0, 3);
    assert_int_equal(snapshot_difference(snapshot, LIKE_EXACTLY), 0);
}

static void write_and_free(uint64_t *block, uint64_t value)
{
    block[20] = value;
    free(opaque(block));
}

static void grow(void *block)
{
    result = ((uint64_t *)realloc(block, 100000))[30];
}

TEST(old_blocks_may_be_freed_and_grown)
{
    uint64_t *block = calloc(31, 8);
    block[30] = 99;
    opaque(block);
    reopen();
    RETURNS(write_and_free, block, 1);
    snapshot_expect(snapshot);
    RETURNS(write_and_free, block, 2);
    assert_int_equal(snapshot_difference(snapshot, LIKE_EXACTLY), 0);
    RETURNS(add, block + 20, 1);
    assert_int_equal(snapshot_difference(snapshot, LIKE_EXACTLY), (uint64_t)block);
    RETURNS(grow, block, 0);
    assert_int_equal(staged_word(&result), 99);
    free(block);
}

static void copy_padded(uint8_t *out, uint8_t value)
{
    uint8_t local[8];
    local[0] = value;
    memcpy(out, opaque(local), sizeof local);
    result = (uint64_t)__builtin_frame_address(0);
}

static void copy_padded_deeper(uint8_t *out, uint8_t value)
{
    volatile uint8_t frame[512];
    frame[0] = value;
    ((void (*)(uint8_t *, uint8_t))opaque((void *)copy_padded))(out, frame[0]);
    memset(out + 1, 0, 7);
}

TEST(another_filler_shows_which_bytes_are_undefined)
{
    uint8_t *out = map_private(PAGE);
    RETURNS(copy_padded, out, 7);
    snapshot_expect(snapshot);
    RETURNS(copy_padded_deeper, out, 7);
    assert_int_equal(snapshot_difference(snapshot, LIKE_EXACTLY), (uint64_t)out + 1);
    filler = 0x5a;
    RETURNS(copy_padded, out, 7);
    snapshot_tolerate(snapshot);
    RETURNS(copy_padded_deeper, out, 7);
    assert_int_equal(snapshot_difference(snapshot, LIKE_EXACTLY), 0);
    RETURNS(copy_padded_deeper, out, 8);
    assert_int_equal(snapshot_difference(snapshot, LIKE_EXACTLY), (uint64_t)out);
}

static void round_lazily(void)
{
    result = (uint64_t)cbrt((double)second_result);
}

static void round_directly(double (*function)(double))
{
    result = (uint64_t)function((double)second_result);
}

TEST(lazy_binding_is_no_difference)
{
    second_result = 1000;
    void *direct = dlsym(RTLD_DEFAULT, "cbrt");
    reopen();
    RETURNS(round_lazily, 0, 0);
    assert_int_equal(staged_word(&result), 10);
    snapshot_expect(snapshot);
    RETURNS(round_directly, direct, 0);
    assert_int_equal(snapshot_difference(snapshot, LIKE_EXACTLY), 0);
    snapshot_expect(snapshot);
    RETURNS(round_lazily, 0, 0);
    assert_int_equal(snapshot_difference(snapshot, LIKE_EXACTLY), 0);
}

static uint64_t random_state;

static uint64_t random_below(uint64_t bound)
{
    random_state = random_state * 6364136223846793005 + 1442695040888963407;
    return (random_state >> 24) % bound;
}

static void scribble(uint8_t *start, size_t size)
{
    while (size--)
        ((volatile uint8_t *)start)[size] = random_below(256);
}

TEST(wild_writes_never_hang_the_worker)
{
    const struct range targets[] = {
        {SCRATCH_ADDRESS + (256 << 20), SCRATCH_ADDRESS + (256 << 20) + (96 << 10)},
        {STORE_RANGE(replies).start, STORE_RANGE(replies).start + 512},
        STORE_RANGE(orders),
        {STORE_RANGE(stack).end - 512, STORE_RANGE(stack).end}};
    unsigned lost = 0;
    for (int i = 0; i < 120; i++) {
        random_state = i;
        struct range target = targets[i % COUNT_OF(targets)];
        uint64_t start = target.start + random_below(target.end - target.start);
        reopen();
        run_within(10 * MS, (void *)scribble, start, random_below(target.end - start));
        snapshot_difference(snapshot, LIKE_EXACTLY);
        lost += run_within(10 * MS, (void *)add, (uint64_t)&result, 1).end == RUN_STAGE_LOST;
    }
    assert_true(lost > 0);
}

enum { MODEL_SIZE = 1 << 20, STEPS = 24 };

/* Moves a few spans about, some across pages. */
static void shuffle(uint8_t *memory, uint64_t seed)
{
    uint64_t saved = random_state;
    random_state = seed;
    for (uint64_t steps = random_below(STEPS); steps--;) {
        uint64_t size = random_below(1 << random_below(17)) + 1;
        uint8_t *to = memory + random_below(MODEL_SIZE - size),
                *from = memory + random_below(MODEL_SIZE - size);
        memmove(to, from, size);
    }
    random_state = saved;
}

TEST(random_programs_agree_with_a_model)
{
    uint8_t *memory = map_private(MODEL_SIZE), *last = map_private(MODEL_SIZE),
            *seen = map_private(MODEL_SIZE);
    uint8_t *expected = map_private(MODEL_SIZE), *tolerated = map_private(MODEL_SIZE);
    random_state = 1;
    scribble(memory, MODEL_SIZE);
    for (int i = 0; i < 300; i++) {
        if (i % 10 == 0)
            reopen();
        uint64_t seed = i / 10 * 4 + random_below(4);
        RETURNS(shuffle, memory, seed);
        shuffle(memcpy(last, memory, MODEL_SIZE), seed);
        if (i % 10 == 0 || random_below(8) == 0) {
            snapshot_expect(snapshot);
            memcpy(expected, last, MODEL_SIZE);
            memset(tolerated, 0, MODEL_SIZE);
        } else if (random_below(4) == 0) {
            snapshot_tolerate(snapshot);
            for (size_t at = 0; at < MODEL_SIZE; at++)
                tolerated[at] |= last[at] != expected[at];
        }
        size_t at = 0;
        while (at < MODEL_SIZE && (last[at] == expected[at] || tolerated[at]))
            at++;
        assert_int_equal(snapshot_difference(snapshot, LIKE_EXACTLY),
                         at < MODEL_SIZE ? (uint64_t)memory + at : 0);
        if (i % 10 == 9) {
            assert_int_equal(snapshot_read(snapshot, (uint64_t)memory, seen, MODEL_SIZE), 0);
            assert_memory_equal(seen, last, MODEL_SIZE);
        }
    }
}

int main(void)
{
#define CASE(name) cmocka_unit_test_setup(name, set_up)
    const struct CMUnitTest tests[] = {
        CASE(runs_start_from_the_first_copy_and_leave_the_application_alone),
        CASE(a_snapshot_that_follows_another_has_its_pages_and_the_data_of_its_own_hold),
        CASE(scratch_is_shared_and_neither_reset_nor_compared),
        CASE(code_has_the_held_threads_state),
        CASE(a_system_call_is_answered_and_has_no_effect),
        CASE(faults_and_the_limit_leave_the_stage_usable),
        CASE(a_device_and_the_end_of_a_file_are_not_read),
        CASE(only_what_is_touched_is_copied_up_to_the_cap),
        CASE(the_arena_may_grow_and_its_data_is_reset_but_not_compared),
        CASE(new_blocks_are_compared_but_not_temporary_ones),
        CASE(the_allocator_is_found_behind_a_plt_entry),
        CASE(the_heap_reuses_blocks_and_has_a_cap),
        CASE(old_blocks_may_be_freed_and_grown),
        CASE(another_filler_shows_which_bytes_are_undefined),
        CASE(lazy_binding_is_no_difference),
        CASE(wild_writes_never_hang_the_worker),
        CASE(random_programs_agree_with_a_model),
    };
    start_keeper();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
// NOLINTEND(clang-analyzer-core.FixedAddressDereference,clang-analyzer-unix.Malloc)
