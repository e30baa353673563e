/* The gate's overlap check, on random loop nests and arguments, against the bytes that the nest really
 * touches. */
#include "specializer/passes/gate/gate.h"
#include "targets/x86_64/machine.h"

#include <llvm-c/IRReader.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/param.h>

#include <cmocka.h>

enum { ROWS, COLUMNS, START, ROW_STEP, COLUMN_STEP, ARGUMENTS };
enum { STORE_SIZE = 4, LOAD_SIZE = 8 };
static const uint64_t ARRAY = (uint64_t)1 << 46;

/* Takes the index's width and its extension. */
#define NEST                                                                                        \
    "define void @nest(i%1$u %%rows, i%1$u %%columns, i%1$u %%start, i%1$u %%down, i%1$u %%right, " \
    "ptr %%array, ptr %%other) {\n"                                                                 \
    "entry: %%loaded = load i64, ptr %%other\n br label %%row\n"                                    \
    "row: %%i = phi i%1$u [0, %%entry], [%%next_i, %%end]\n br label %%cell\n"                      \
    "cell: %%j = phi i%1$u [0, %%row], [%%next_j, %%cell]\n"                                        \
    " %%a = mul i%1$u %%i, %%down\n %%b = mul i%1$u %%j, %%right\n"                                 \
    " %%c = add i%1$u %%a, %%b\n %%index = add i%1$u %%c, %%start\n"                                \
    " %%wide = %2$s i%1$u %%index to i64\n"                                                         \
    " %%at = getelementptr i32, ptr %%array, i64 %%wide\n store i32 0, ptr %%at\n"                  \
    " %%next_j = add nuw i%1$u %%j, 1\n %%more_j = icmp ult i%1$u %%next_j, %%columns\n"            \
    " br i1 %%more_j, label %%cell, label %%end\n"                                                  \
    "end: %%next_i = add nuw i%1$u %%i, 1\n %%more_i = icmp ult i%1$u %%next_i, %%rows\n"           \
    " br i1 %%more_i, label %%row, label %%done\n"                                                  \
    "done: ret void\n}\n"

struct nest {
    unsigned bits;
    const char *extension;
    struct gate gate;
};

static void open_nest(struct nest *nest)
{
    char *text = format(NEST, nest->bits, nest->extension), *message = NULL;
    LLVMModuleRef module;
    LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(text, strlen(text), "", true);
    assert_false(LLVMParseIRInContext2(LLVMContextCreate(), buffer, &module, &message));
    emit_start(module);
    gate_open(&nest->gate, LLVMGetFirstFunction(module));
    access_set sets[2] = {0};
    FOR_LIST (access, nest->gate.accesses) {
        assert_true(extent_is_known(&nest->gate.ranges, access));
        LIST_ADD(sets[access->writes], access);
    }
    assert_true(extents_keep_apart(&nest->gate.ranges, &sets[0], &sets[1]));
    free(sets[0].items);
    free(sets[1].items);
    free(text);
}

static bool gate_passes(const struct nest *nest, const uint64_t *arguments, uint64_t other)
{
    LLVMValueRef function = nest->gate.function, operands[4];
    struct value_map values = {0};
    for (unsigned i = 0; i < ARGUMENTS + 2; i++)
        map_set_pointer(
            &values, LLVMGetParam(function, i),
            i < ARGUMENTS ? LLVMConstTruncOrBitCast(word(arguments[i]), LLVMTypeOf(LLVMGetParam(function, i)))
                          : emit_address(i == ARGUMENTS ? ARRAY : other));
    for (LLVMValueRef step = nest->gate.start; (step = LLVMGetNextInstruction(step)) != nest->gate.end;) {
        for (int i = 0; i < LLVMGetNumOperands(step); i++)
            operands[i] = LLVMIsConstant(LLVMGetOperand(step, i))
                              ? LLVMGetOperand(step, i)
                              : map_get_pointer(&values, LLVMGetOperand(step, i));
        map_set_pointer(&values, step, bridge_fold(LLVMGetGlobalParent(function), step, operands));
    }
    bool passes = true;
    FOR_LIST (condition, nest->gate.ranges.conditions)
        passes &= LLVMIsConstant(*condition) || !LLVMIsNull(map_get_pointer(&values, *condition));
    map_clear(&values);
    return passes;
}

static uint64_t cell_address(const struct nest *nest, const uint64_t *arguments, uint64_t row,
                             uint64_t column)
{
    unsigned spare = 64 - nest->bits;
    uint64_t top = (arguments[START] + row * arguments[ROW_STEP] + column * arguments[COLUMN_STEP]) << spare;
    return ARRAY + STORE_SIZE * (*nest->extension == 's' ? (uint64_t)((int64_t)top >> spare) : top >> spare);
}

/* Small, or near a power of two, where arithmetic wraps. */
static uint64_t some_number(unsigned bits)
{
    uint64_t edge =
        random() % 4 ? 0 : (uint64_t)1 << (random() % 2 ? bits - 1 - random() % 4 : random() % bits);
    return (random() % 2 ? edge : -edge) + random() % 24 - 6;
}

static void check_nest(struct nest nest)
{
    open_nest(&nest);
    unsigned passed = 0, trials = 4000;
    for (unsigned trial = 0; trial < trials; trial++) {
        uint64_t arguments[ARGUMENTS] = {random() % 6, random() % 6, some_number(nest.bits),
                                         some_number(nest.bits), some_number(nest.bits)};
        uint64_t rows = MAX(arguments[ROWS], 1), columns = MAX(arguments[COLUMNS], 1);
        uint64_t other =
            cell_address(&nest, arguments, random() % rows, random() % columns) + random() % 41 - 20;
        if (!gate_passes(&nest, arguments, other))
            continue;
        passed++;
        for (uint64_t cell = 0; cell < rows * columns; cell++) {
            int64_t distance =
                (int64_t)(other - cell_address(&nest, arguments, cell / columns, cell % columns));
            assert_true(distance >= STORE_SIZE || distance <= -LOAD_SIZE);
        }
    }
    assert_in_range(passed, trials / 20, trials);
    gate_close(&nest.gate);
}

static void a_passed_gate_means_no_overlap(void **state)
{
    (void)state;
    srandom(1);
    check_nest((struct nest){.bits = 32, .extension = "sext"});
    check_nest((struct nest){.bits = 32, .extension = "zext"});
    check_nest((struct nest){.bits = 64, .extension = "bitcast"});
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_passed_gate_means_no_overlap)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
