/* Compiles IR, relocates it into this process at random places, and runs it. */
#include "patcher/relocate.h"
#include "tests/unit/scratch.h"

#include <elf.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/TargetMachine.h>

enum { ROUNDS = 100, SPACE = 64 * PAGE };

static const char program[] =
    "@outside = external global i64\n"
    "@mine = internal global i64 5\n"
    "@zeroed = internal global [100 x i64] zeroinitializer\n"
    "@table = internal constant [2 x ptr] [ptr @far, ptr @lazy]\n"
    "@fixed = external thread_local(initialexec) global i64\n"
    "@dynamic = external thread_local global i64\n"
    "declare i64 @far(i64)\n"
    "declare i64 @lazy(i64)\n"
    "define i64 @calls(i64 %x) uwtable {\n"
    "  %a = call i64 @far(i64 %x)\n"
    "  %b = call i64 @lazy(i64 %a)\n"
    "  %i = and i64 %x, 1\n"
    "  %p = getelementptr ptr, ptr @table, i64 %i\n"
    "  %f = load ptr, ptr %p\n"
    "  %c = call i64 %f(i64 %b)\n"
    "  ret i64 %c\n"
    "}\n"
    "define i64 @data(i64 %x) uwtable {\n"
    "  %a = atomicrmw add ptr @mine, i64 %x monotonic\n"
    "  %b = atomicrmw add ptr getelementptr (i64, ptr @zeroed, i64 99), i64 %a monotonic\n"
    "  store i64 %a, ptr @outside\n"
    "  store i64 %b, ptr @fixed\n"
    "  %c = load i64, ptr @dynamic\n"
    "  ret i64 %c\n"
    "}\n";

static struct bytes compile(const char *text)
{
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMTargetMachineRef machine =
        LLVMCreateTargetMachine(LLVMGetTargetFromName("x86-64"), "x86_64-pc-linux-gnu", "", "",
                                LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelSmall);
    LLVMMemoryBufferRef source = LLVMCreateMemoryBufferWithMemoryRangeCopy(text, strlen(text), ""),
                        object = NULL;
    LLVMModuleRef module = NULL;
    char *message = NULL;
    assert_false(LLVMParseIRInContext2(LLVMContextCreate(), source, &module, &message));
    assert_false(LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMObjectFile, &message, &object));
    return (struct bytes){(const uint8_t *)LLVMGetBufferStart(object), LLVMGetBufferSize(object)};
}

static uint64_t outside, dynamic_block[4];
static _Thread_local uint64_t fixed;

static uint64_t add_one(uint64_t x)
{
    return x + 1;
}

static uint64_t triple(uint64_t x)
{
    return 3 * x;
}

static uint64_t (*slot)(uint64_t);

static void *find_thread_local(const uint64_t *pair)
{
    return pair[0] == 7 ? (char *)dynamic_block + pair[1] : NULL;
}

static bool resolve(const char *name, struct location *location, void *context)
{
    (void)context;
    const struct {
        const char *name;
        struct location location;
    } symbols[] = {
        {"outside", {LOCATION_ADDRESS, (uint64_t)&outside, 0}},
        {"far", {LOCATION_ADDRESS, (uint64_t)add_one, 0}},
        {"lazy", {LOCATION_CALL_SLOT, (uint64_t)&slot, 0}},
        {"fixed", {LOCATION_THREAD_OFFSET, (uint64_t)&fixed - (uint64_t)__builtin_thread_pointer(), 0}},
        {"dynamic", {LOCATION_TLS_PAIR, 2 * sizeof(uint64_t), 7}},
        {"__tls_get_addr", {LOCATION_ADDRESS, (uint64_t)find_thread_local, 0}},
    };
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        if (strcmp(symbols[i].name, name) == 0) {
            *location = symbols[i].location;
            return true;
        }
    }
    return false;
}

static bool reserve(size_t code_size, size_t data_size, struct block *block, void *space, struct refusal *why)
{
    (void)why;
    assert_non_null(space);
    uint64_t code = (uint64_t)space + rand() % 16 * PAGE, data = (uint64_t)space + (32 + rand() % 16) * PAGE;
    *block = (struct block){{code, code + code_size}, {data, data + data_size}};
    return true;
}

static void check_layout(const struct relocated *out)
{
    assert_int_equal(out->frames.count, 2);
    assert_int_equal(out->frames.items[0].code, linked_address(&out->linked, "calls"));
    assert_int_equal(out->frames.items[1].code, linked_address(&out->linked, "data"));
    assert_true(range_holds(out->linked.block.code, out->frames.items[1].fde));
    assert_int_equal(linked_address(&out->linked, "calls") % 64, 0);
    assert_true(range_holds(out->linked.block.code, linked_address(&out->linked, "table")));
    assert_true(range_holds(out->linked.block.data, linked_address(&out->linked, "mine")));
    assert_int_equal(linked_address(&out->linked, "far"), 0);
    size_t text_sections = 0;
    FOR_LIST (address, out->linked.sections)
        text_sections += *address == linked_address(&out->linked, "calls");
    assert_int_equal(text_sections, 1);
}

static void runs_near_and_far(void **state)
{
    (void)state;
    struct bytes object = compile(program);
    for (int seed = 0; seed < ROUNDS; seed++) {
        srand(seed);
        /* This program lies in the low addresses, so only a low place reaches it directly. */
        void *space = mmap(NULL, SPACE, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | (seed % 2 ? MAP_32BIT : 0), -1, 0);
        struct relocated out;
        assert_true(
            relocate(object, &(struct relocator){resolve, reserve, space}, &out, &(struct refusal){0}));
        check_layout(&out);
        struct block block = out.linked.block;
        memcpy((void *)block.code.start, out.code, block.code.end - block.code.start);
        memcpy((void *)block.data.start, out.data, out.data_size);
        assert_int_equal(mprotect(space, SPACE / 2, PROT_READ | PROT_EXEC), 0);
        uint64_t (*calls)(uint64_t) = (uint64_t (*)(uint64_t))linked_address(&out.linked, "calls");
        uint64_t (*data)(uint64_t) = (uint64_t (*)(uint64_t))linked_address(&out.linked, "data");

        uint64_t x = rand();
        slot = triple;
        assert_int_equal(calls(x), x % 2 ? 9 * (x + 1) : 3 * (x + 1) + 1);
        slot = add_one;
        assert_int_equal(calls(x), x + 3);
        dynamic_block[2] = ~x;
        assert_int_equal(data(x), ~x);
        data(0);
        assert_int_equal(outside, 5 + x);
        assert_int_equal(fixed, 5);
        relocated_free(&out);
        munmap(space, SPACE);
    }
}

static void expect_failure(struct bytes object, void *space, const char *detail)
{
    struct relocated out;
    struct refusal why;
    assert_false(relocate(object, &(struct relocator){resolve, reserve, space}, &out, &why));
    assert_int_equal(why.reason, REASON_LINK_FAILED);
    assert_string_equal(why.detail, detail);
    relocated_free(&out);
}

static void refuses_what_it_cannot_link(void **state)
{
    (void)state;
    expect_failure(compile("declare void @unknown() define void @f() { call void @unknown() ret void }"),
                   NULL, "undefined symbol unknown");
    expect_failure(compile("@own = thread_local global i32 1"), NULL, "unsupported section .tdata");
    expect_failure(compile("@fixed = external global i64 define ptr @f() { ret ptr @fixed }"), NULL,
                   "unsupported relocation against fixed");
    expect_failure(compile("@outside = external hidden global i64 define ptr @f() { ret ptr @outside }"),
                   (void *)(1UL << 40), "out of reach: outside");
    struct bytes object = compile(program);
    for (size_t size = 0; size < object.size; size++)
        expect_failure((struct bytes){object.data, size}, NULL,
                       size < sizeof(Elf64_Ehdr) ? "not an x86-64 object" : "the object is truncated");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(runs_near_and_far),
                                       cmocka_unit_test(refuses_what_it_cannot_link)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
