#include "lifter/binary/split.h"
#include "tests/unit/scratch.h"

#include <llvm-c/BitWriter.h>
#include <llvm-c/Core.h>

enum { ROUNDS = 200, MAX_MODULES = 6, SECTION_CAPACITY = 1 << 16 };

struct section {
    uint8_t data[SECTION_CAPACITY];
    size_t size, count;
    struct range modules[MAX_MODULES];
};

/* The magic word inside a module must not pass for the start of another. */
static LLVMMemoryBufferRef bitcode_of(const char *name)
{
    LLVMContextRef context = LLVMContextCreate();
    LLVMModuleRef module = LLVMModuleCreateWithNameInContext("", context);
    LLVMAddGlobal(module, LLVMInt8TypeInContext(context), name);
    LLVMAddGlobal(module, LLVMInt8TypeInContext(context),
                  "BC\xc0\xde"
                  "BC\xc0\xde");
    LLVMMemoryBufferRef bitcode = LLVMWriteBitcodeToMemoryBuffer(module);
    LLVMContextDispose(context);
    return bitcode;
}

static void generate(struct section *section)
{
    *section = (struct section){.count = 1 + rand() % MAX_MODULES};
    for (size_t i = 0; i < section->count; i++) {
        char *name = format("symbol%zu_%0*d", i, rand() % 40, 0);
        LLVMMemoryBufferRef bitcode = bitcode_of(name);
        size_t start = section->size + (rand() % 2 ? 0 : rand() % 19);
        section->size = start + LLVMGetBufferSize(bitcode);
        section->modules[i] = (struct range){start, section->size};
        memcpy(section->data + start, LLVMGetBufferStart(bitcode), section->size - start);
        LLVMDisposeMemoryBuffer(bitcode);
        free(name);
    }
}

static void finds_each_module_and_its_names(void **state)
{
    (void)state;
    static struct section section;
    for (int seed = 0; seed < ROUNDS; seed++) {
        srand(seed);
        generate(&section);
        struct bytes rest = {section.data, section.size + rand() % 9};
        struct piece piece;
        for (size_t i = 0; i < section.count; i++) {
            assert_int_equal(split_next(&rest, &piece), SPLIT_PIECE);
            assert_ptr_equal(piece.bitcode.data, section.data + section.modules[i].start);
            assert_int_equal(piece.bitcode.size, section.modules[i].end - section.modules[i].start);
            char *name = format("symbol%zu_", i);
            assert_non_null(memmem(piece.strings.data, piece.strings.size, name, strlen(name)));
            free(name);
        }
        assert_int_equal(split_next(&rest, &piece), SPLIT_END);
    }
}

static void refuses_every_truncation(void **state)
{
    (void)state;
    LLVMMemoryBufferRef bitcode = bitcode_of("name");
    for (size_t size = 1; size < LLVMGetBufferSize(bitcode); size++) {
        struct bytes rest = {(const uint8_t *)LLVMGetBufferStart(bitcode), size};
        assert_int_equal(split_next(&rest, &(struct piece){0}), SPLIT_CORRUPT);
    }
    LLVMDisposeMemoryBuffer(bitcode);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(finds_each_module_and_its_names),
                                       cmocka_unit_test(refuses_every_truncation)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
