#include "patcher/space.h"
#include "targets/entry_patch.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include <cmocka.h>

enum { ADDRESS = 0x40000000 };
#define PLAN(bytes) plan_at(ADDRESS, (const uint8_t *)(bytes), sizeof(bytes) - 1)

static struct function_code function;
static struct candidates candidates;

/* A bit for each offset that can be a site. */
static uint64_t plan_at(uint64_t address, const uint8_t *bytes, size_t size)
{
    struct refusal why = {0};
    function = (struct function_code){address, bytes, size};
    if (!entry_patch_candidates(&function, &candidates, &why)) {
        assert_int_equal(why.reason, REASON_NO_SITE);
        return 0;
    }
    uint64_t offsets = 0;
    for (size_t i = 0; i < candidates.count; i++)
        offsets |= 1UL << candidates.list[i].offset % 64;
    return offsets;
}

#define PUSHES "\x53\x53\x53\x53\x53\xc3"

static void a_long_nop_takes_a_plain_jump(void **state)
{
    (void)state;
    assert_true(PLAN("\x0f\x1f\x44\x00\x08\xc3") == 1);
    assert_int_equal(candidates.list->cost, 0);
    assert_int_equal(candidates.list->undo.size, 0);
    assert_int_equal(candidates.list->window.end, ADDRESS + JUMP_SIZE + (1UL << 31));
}

static void a_short_instruction_borrows_what_follows(void **state)
{
    (void)state;
    /* push %rbp; push %r15; push %r14; call *%rsi */
    assert_int_equal(PLAN("\x55\x41\x57\x41\x56\xff\xd6"), 1 | 1 << 1);
    assert_int_equal(candidates.list[0].window.start, ADDRESS + JUMP_SIZE + 0x56415741UL);
    assert_int_equal(candidates.list[0].window.end - candidates.list[0].window.start, 1);
    assert_int_equal(candidates.list[1].window.end - candidates.list[1].window.start, 256);
}

static void what_must_stay_is_never_a_site(void **state)
{
    (void)state;
    assert_int_equal(PLAN("\xf3\x0f\x1e\xfa" PUSHES) & 0xf, 0);    /* endbr64 */
    assert_int_equal(PLAN("\xe8\0\0\0\0" PUSHES), 0);              /* a call */
    assert_int_equal(PLAN("\x0f\x05" PUSHES), 0);                  /* syscall */
    assert_int_equal(PLAN("\x8d\x04\x37\xc3"), 0);                 /* shorter than a jump */
    assert_int_equal(PLAN("\x48\x01\xf7" PUSHES), 1);              /* after add %rsi, %rdi */
    assert_int_equal(PLAN("\x89\xf8\x89\xf7" PUSHES) >> 3, 0);     /* after mov %edi, %eax; mov %esi, %edi */
    assert_int_equal(PLAN("\x40\x84\xff\x89\xf7" PUSHES) >> 4, 0); /* after test %dil, %dil; mov %esi, %edi */
    assert_int_equal(PLAN("\x48\x89\xf3" PUSHES), 1);              /* after mov %rsi, %rbx */
    assert_int_equal(PLAN("\x48\x8b\x07" PUSHES), 1);              /* after a load */
    assert_int_equal(PLAN(PUSHES "\x06"), 0);                      /* undecodable */
    assert_int_equal(plan_at(PAGE - 2, (const uint8_t *)PUSHES, 5), 0); /* across pages */
}

static void no_site_lies_at_or_past_a_branch_target(void **state)
{
    (void)state;
    assert_int_equal(PLAN("\x90\x90\x90\x53\x53\x53\x53\xeb\xf7"), 0);
    assert_int_equal(PLAN("\x90\x90\x90\x53\x53\x53\x53\x75\xf8"), 1);
    assert_int_equal(PLAN("\x90\x90\x90\x53\x53\x53\x53\xe2\xf8"), 1);
    /* mov %edi, %eax, twice, may be reached again through the table of jmp *%rcx. */
    assert_int_equal(PLAN("\x89\xf8\x89\xf8\x0f\x1f\x44\x00\x08\xff\xe1") & ~1UL, 0);
    assert_int_equal(PLAN("\x89\xf8\x89\xf8\x0f\x1f\x44\x00\x08\xc3") & 1 << 4, 1 << 4);
    /* After test %esi, %esi, nothing has changed. */
    assert_int_equal(PLAN("\x85\xf6\x0f\x8e\x02\0\0\0\xff\xe1\xc3") & 1 << 2, 1 << 2);
}

static void avx512_is_measured_and_moved(void **state)
{
    (void)state;
    /* vpermb 0x100(%rip), %zmm1, %zmm0; kmovq %rdi, %k1; ret */
    assert_int_equal(PLAN("\x62\xf2\x75\x48\x8d\x05\x00\x01\0\0\xc4\xe1\xfb\x92\xcf\xc3"), 1);
    struct code thunk;
    assert_true(entry_patch_thunk(&function, candidates.list, ADDRESS - 0x1000, &thunk));
    assert_memory_equal(thunk.bytes, "\x62\xf2\x75\x48\x8d\x05\x00\x11\0\0\xe9\xfb\x0f\0\0", 15);
    assert_false(entry_patch_thunk(&function, candidates.list, ADDRESS + (1UL << 32), &thunk));
}

/* Random prologues really run: through the stub and the thunk, they must leave what they leave alone. */
struct piece {
    const char *bytes;
    size_t size;
};
#define PIECE(bytes) {bytes, sizeof(bytes) - 1}

static void append(struct code *code, struct piece piece)
{
    memcpy(code->bytes + code->size, piece.bytes, piece.size);
    code->size += piece.size;
}

static struct code random_function(void)
{
    static const struct piece steps[][2] = {
        {PIECE("\x53"), PIECE("\x5b")},                                     /* push %rbx */
        {PIECE("\x41\x57\x49\x89\xff"), PIECE("\x4c\x01\xf8\x41\x5f")},     /* push %r15; mov %rdi, %r15 */
        {PIECE("\x55\x48\x89\xe5"), PIECE("\x5d")},                         /* push %rbp; mov %rsp, %rbp */
        {PIECE("\x57\x48\x01\xf7"), PIECE("\x48\x31\xf8\x5f")},             /* push %rdi; add %rsi, %rdi */
        {PIECE("\x48\x83\xec\x18"), PIECE("\x48\x83\xc4\x18")},             /* sub $24, %rsp */
        {PIECE("\x48\x81\xec\0\x02\0\0"), PIECE("\x48\x81\xc4\0\x02\0\0")}, /* sub $512, %rsp */
        {PIECE("\x48\x8d\x04\x37"), PIECE("")},                             /* lea (%rdi,%rsi), %rax */
        {PIECE("\x48\x39\xf7\x72\x03\x48\xff\xc7"), PIECE("")},             /* cmp; jb over inc %rdi */
        {PIECE("\x48\x8d\x35\x40\0\0\0"), PIECE("")},                       /* lea 64(%rip), %rsi */
        {PIECE("\x48\x89\xf9"), PIECE("")},                                 /* mov %rdi, %rcx */
        {PIECE("\x31\xf6"), PIECE("")},                                     /* xor %esi, %esi */
        {PIECE("\x48\x89\xf9\x48\x89\xf7\x48\x89\xce"), PIECE("")}, /* swap the arguments, through %rcx */
        {PIECE("\x0f\x1f\x44\x00\x08"), PIECE("")},
    };
    struct code code = {0};
    size_t chosen[6], count = 1 + random() % COUNT_OF(chosen);
    for (size_t i = 0; i < count; i++)
        append(&code, steps[chosen[i] = random() % COUNT_OF(steps)][0]);
    append(&code, (struct piece)PIECE("\x48\x8d\x04\x77")); /* lea (%rdi,%rsi,2), %rax */
    while (count--)
        append(&code, steps[chosen[count]][1]);
    append(&code, (struct piece)PIECE("\xc3"));
    return code;
}

static void put(uint64_t address, const void *bytes, size_t size)
{
    void *page = (void *)(address / PAGE * PAGE);
    assert_int_equal(mprotect(page, 2 * PAGE, PROT_READ | PROT_WRITE), 0);
    memcpy((void *)address, bytes, size);
    assert_int_equal(mprotect(page, 2 * PAGE, PROT_READ | PROT_EXEC), 0);
}

/* Also mixes in the registers that the callee must keep. */
static uint64_t call(uint64_t entry, uint64_t first, uint64_t second)
{
    __asm__ volatile("sub $128, %%rsp; push %%rbp; mov $3, %%ebx; mov $5, %%ebp; mov $7, %%r15d; call *%%rax;"
                     "imul %%rbx, %%rax; imul %%rbp, %%rax; imul %%r15, %%rax; pop %%rbp; add $128, %%rsp"
                     : "+a"(entry), "+D"(first), "+S"(second)
                     :
                     : "rbx", "rcx", "r11", "r15", "memory");
    return entry;
}

static void every_candidate_keeps_the_function_whole(void **state)
{
    (void)state;
    const size_t size = 5UL << 30;
    void *reserved = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_ptr_not_equal(reserved, MAP_FAILED);
    uint64_t entry = (uint64_t)reserved + size / 2, original = entry + 4 * PAGE, counter = original + 256,
             slot = counter;
    uint64_t arrivals = 0, runs = 0;
    struct code code = entry_patch_counter((uint64_t)&arrivals, original), thunk;
    put(counter, code.bytes, code.size);
    srandom(1);
    for (int round = 0; round < 300; round++) {
        code = random_function();
        put(entry, code.bytes, code.size);
        uint64_t first = random(), second = random(), expected = call(entry, first, second);
        assert_true(plan_at(entry, code.bytes, code.size));
        for (const struct candidate *each = candidates.list; each < candidates.list + candidates.count;
             each++) {
            uint64_t stub = each->window.start + random() % (each->window.end - each->window.start);
            if (stub + PAGE - entry < 8 * PAGE)
                continue;
            struct site_plan plan;
            entry_patch_plan(&function, each, stub, &plan);
            if (plan.size > each->length)
                assert_memory_equal(plan.before + each->length, plan.after + each->length,
                                    plan.size - each->length);
            assert_true(entry_patch_thunk(&function, each, original, &thunk));
            struct code jump = entry_patch_stub(each, (uint64_t)&slot);
            put(original, thunk.bytes, thunk.size);
            put(stub, jump.bytes, jump.size);
            put(plan.address, plan.after, plan.size);
            assert_int_equal(call(entry, first, second), expected);
            assert_int_equal(call(original, first, second), expected);
            assert_int_equal(*(volatile uint64_t *)&arrivals, ++runs);
            put(plan.address, plan.before, plan.size);
        }
    }
    assert_true(runs > 1000);
    for (int i = 0; i < MOST_ARRIVALS; i++)
        call(counter, 1, 2);
    assert_int_equal(*(volatile uint64_t *)&arrivals, MOST_ARRIVALS);
    munmap(reserved, size);
}

static void stubs_keep_clear_of_heap_and_stack(void **state)
{
    (void)state;
    const uint64_t image = 0x555500000000, top = 0x7fff00000000, gigabyte = 1 << 30;
    struct space space = {.heap_end = image + 2 * PAGE, .stack_limit = 8 << 20};
    LIST_ADD(space.maps.list, (struct mapping){.range = {image, image + PAGE}, .path = "/program"});
    LIST_ADD(space.maps.list, (struct mapping){.range = {top - PAGE, top}, .path = "[stack]"});
    assert_false(space_find(&space, (struct range){image, image + PAGE}, 16, image, STUB_YIELDS).address);
    assert_false(space_find(&space, (struct range){top - (8 << 20), top}, 16, top, STUB_YIELDS).address);
    assert_false(space_find(&space, (struct range){0, PAGE}, 16, 0, STUB_YIELDS).address);

    struct spot free_choice =
        space_find(&space, (struct range){image - gigabyte, image + gigabyte}, 16, image, STUB_YIELDS);
    struct spot forced = space_find(&space, (struct range){image + gigabyte + 1, image + gigabyte + 2}, 16,
                                    image, STUB_YIELDS);
    assert_true(free_choice.address < image && free_choice.address % 64 == 0);
    assert_true(forced.address == image + gigabyte + 1 && forced.cost > free_choice.cost);
    assert_false(
        space_find(&space, (struct range){image + gigabyte, image + 2 * gigabyte}, 16, image, STUB_STAYS)
            .address);

    /* A page of ours is shared, past what it holds. */
    struct stub_page page = {.address = image - PAGE};
    memset(page.bytes + 70, STUB_FILLER, PAGE - 70);
    LIST_ADD(space.stub_pages, page);
    assert_int_equal(space_find(&space, (struct range){page.address, image}, 16, 0, STUB_YIELDS).address,
                     page.address + 128);
    free(space.maps.list.items);
    free(space.stub_pages.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_nop_takes_a_plain_jump),
        cmocka_unit_test(a_short_instruction_borrows_what_follows),
        cmocka_unit_test(what_must_stay_is_never_a_site),
        cmocka_unit_test(no_site_lies_at_or_past_a_branch_target),
        cmocka_unit_test(avx512_is_measured_and_moved),
        cmocka_unit_test(every_candidate_keeps_the_function_whole),
        cmocka_unit_test(stubs_keep_clear_of_heap_and_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
