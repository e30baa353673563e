#include "specializer/replay/harness.h"

#include "common/ir/signature.h"
#include "patcher/app.h"
#include "patcher/profilers.h"
#include "specializer/replay/load.h"

#include <stdlib.h>

#define DATA "autojit.harness"
#define FIELD(field) offsetof(struct harness_data, field)

enum { MAX_TIMED_DEPTH = 16 << 10 };

void harness_emit_record(LLVMBuilderRef builder, const struct harness *harness, LLVMValueRef function,
                         LLVMValueRef record)
{
    for (unsigned i = 0; i < LLVMCountParams(function); i++)
        LLVMSetAlignment(emit_store(builder, LLVMGetParam(function, i), record, harness->offsets[i]), 1);
}

static LLVMValueRef build_watch(const struct harness *harness, LLVMValueRef root, LLVMValueRef data)
{
    BUILDER(builder);
    LLVMValueRef watch = add_function_like(builder, root, "autojit.watch");
    /* Pairs with the keeper's arming store. At other times nothing is written, so threads are not slowed. */
    LLVMValueRef armed = LLVMConstInt(int_type, HOLD_ARMED, false);
    LLVMBasicBlockRef pass =
        emit_if(builder, emit_equal(builder, emit_load(builder, int_type, data, FIELD(hold.state)), armed));
    LLVMValueRef serial = emit_add_to(builder, data, FIELD(recorded), word(1));
    LLVMValueRef place = LLVMBuildAnd(builder, serial, word(RING_RECORDS - 1), "");
    harness_emit_record(builder, harness, watch,
                        emit_offset(builder,
                                    emit_offset(builder, data, word(FIELD(records) + harness->record_size)),
                                    LLVMBuildMul(builder, place, word(harness->record_size), "")));

    /* Only one thread wins the hold. */
    LLVMBasicBlockRef early =
        emit_if(builder, LLVMBuildICmp(builder, LLVMIntUGE, serial,
                                       emit_load(builder, word_type, data, FIELD(due)), ""));
    LLVMValueRef claim =
        LLVMBuildAtomicCmpXchg(builder, data, armed, LLVMConstInt(int_type, HOLD_CLAIMED, false),
                               LLVMAtomicOrderingAcquire, LLVMAtomicOrderingMonotonic, false);
    LLVMBasicBlockRef lost = emit_if(builder, LLVMBuildExtractValue(builder, claim, 1, ""));
    harness_emit_record(builder, harness, watch, emit_offset(builder, data, word(FIELD(records))));
    LLVMBuildCall2(builder, LLVMFunctionType(void_type, &pointer_type, 1, false),
                   emit_address(app_facts()->hold_function), &data, 1, "");
    LLVMBuildBr(builder, pass);
    LLVMPositionBuilderAtEnd(builder, lost);
    LLVMBuildBr(builder, pass);
    LLVMPositionBuilderAtEnd(builder, early);
    LLVMBuildBr(builder, pass);

    LLVMPositionBuilderAtEnd(builder, pass);
    LLVMValueRef onward = emit_load(builder, pointer_type, data, FIELD(onward));
    if (harness->is_loop) {
        LLVMBasicBlockRef served = emit_if(builder, LLVMBuildIsNull(builder, onward, ""));
        LLVMBuildRet(builder, LLVMConstNull(int_type));
        LLVMPositionBuilderAtEnd(builder, served);
    }
    emit_jump(builder, onward, NULL);
    return watch;
}

/* Of each two runs, a hash picks the one for the clone. So each has a neighbour in the other arm, and no
   pattern in the program's calls favours either. */
static LLVMValueRef emit_arm(LLVMBuilderRef builder, LLVMValueRef data, LLVMValueRef serial)
{
    LLVMValueRef run =
        LLVMBuildLShr(builder, serial, emit_load(builder, word_type, data, FIELD(trial.run_shift)), "");
    LLVMValueRef first = emit_hash(builder, LLVMBuildLShr(builder, run, word(1), ""), HASH_MULTIPLIER, 1);
    return LLVMBuildAnd(builder, LLVMBuildXor(builder, run, first, ""), word(1), "");
}

static LLVMValueRef emit_class(LLVMBuilderRef builder, LLVMValueRef time, LLVMValueRef data, LLVMValueRef key)
{
    LLVMValueRef sizing = emit_load(builder, word_type, data, FIELD(trial.sizing));
    for (unsigned i = 0; i < MIN(LLVMCountParams(time), 64); i++) {
        if (!is_word_sized(LLVMGetParam(time, i)))
            continue;
        LLVMValueRef counts = LLVMBuildAnd(builder, LLVMBuildLShr(builder, sizing, word(i), ""), word(1), "");
        key = LLVMBuildAdd(builder, LLVMBuildMul(builder, key, word(0xd1342543de82ef95), ""),
                           LLVMBuildMul(builder, emit_word(builder, LLVMGetParam(time, i)), counts, ""), "");
    }
    return emit_hash(builder, key, HASH_MULTIPLIER, CLASS_BITS);
}

static LLVMValueRef emit_timing(LLVMBuilderRef builder, LLVMValueRef data)
{
    return emit_shard(builder, emit_offset(builder, data, word(FIELD(timings))), sizeof(struct timing));
}

static LLVMValueRef emit_target(LLVMBuilderRef builder, LLVMValueRef data, LLVMValueRef arm)
{
    return emit_load(builder, pointer_type,
                     emit_offset(builder, data, LLVMBuildShl(builder, arm, word(3), "")),
                     FIELD(trial.targets));
}

static void emit_timed(LLVMBuilderRef builder, LLVMValueRef timing, LLVMValueRef arm, LLVMValueRef ticks,
                       LLVMValueRef calls)
{
    LLVMValueRef totals =
        emit_offset(builder, timing, LLVMBuildMul(builder, arm, word(sizeof(struct timed)), ""));
    emit_add_to(builder, totals, offsetof(struct timing, timed[0][0].ticks), ticks);
    emit_add_to(builder, totals, offsetof(struct timing, timed[0][0].calls), calls);
    ticks = emit_intrinsic(builder, "llvm.umin", word_type, VALUES(ticks, word(1 << 30)));
    emit_add_to(builder, totals, offsetof(struct timing, timed[0][0].squares),
                LLVMBuildMul(builder, ticks, ticks, ""));
}

static LLVMValueRef build_time(const struct harness *harness, LLVMValueRef root, LLVMValueRef data)
{
    BUILDER(builder);
    LLVMValueRef time = add_function_like(builder, root, "autojit.time"), *arguments = arguments_of(time);
    LLVMValueRef timing = emit_timing(builder, data);
    LLVMValueRef serial = emit_add_to(builder, timing, offsetof(struct timing, calls), word(1));
    LLVMValueRef arm = emit_arm(builder, data, serial), target = emit_target(builder, data, arm);
    if (harness->is_loop)
        arguments[LOOP_BUDGET] = emit_load(builder, word_type, data, FIELD(trial.loop_budget));
    LLVMValueRef odds = LLVMBuildLShr(builder, word(UINT64_MAX),
                                      emit_load(builder, word_type, data, FIELD(trial.timed_shift)), "");
    LLVMValueRef draw = LLVMBuildMul(builder, serial, word(0x6a09e667f3bcc909), "");
    LLVMBasicBlockRef timed = emit_if(builder, LLVMBuildICmp(builder, LLVMIntUGT, draw, odds, ""));
    emit_jump(builder, target, arguments);

    /* Each timed call adds a frame, so in a recursion or a chain of tail calls only the first levels are. */
    LLVMPositionBuilderAtEnd(builder, timed);
    LLVMValueRef here = emit_word(builder, emit_intrinsic(builder, "llvm.stacksave", pointer_type, NULL, 0));
    LLVMValueRef top = emit_load(builder, word_type, timing, offsetof(struct timing, stack_top));
    top = emit_intrinsic(builder, "llvm.umax", word_type, VALUES(top, here));
    emit_store(builder, top, timing, offsetof(struct timing, stack_top));
    LLVMValueRef depth = LLVMBuildSub(builder, top, here, "");
    LLVMBasicBlockRef shallow =
        emit_if(builder, LLVMBuildICmp(builder, LLVMIntUGT, depth, word(MAX_TIMED_DEPTH), ""));
    emit_jump(builder, target, arguments);

    LLVMPositionBuilderAtEnd(builder, shallow);
    LLVMValueRef start = machine_emit_clock(builder, true),
                 result = emit_call_like(builder, root, target, arguments);
    LLVMValueRef ticks = LLVMBuildSub(builder, machine_emit_clock(builder, true), start, "");
    /* A loop whose guards fail returns at once, which is no gain. */
    LLVMValueRef counts =
        harness->is_loop ? emit_word(builder, LLVMBuildIsNotNull(builder, result, "")) : word(1);
    /* A loop that ends within its budget has run fewer iterations. */
    LLVMValueRef ends = harness->is_loop ? emit_word(builder, result) : word(0);
    LLVMValueRef class = LLVMBuildMul(builder, emit_class(builder, time, data, ends), word(ARM_COUNT), "");
    emit_timed(builder, timing, LLVMBuildAdd(builder, class, arm, ""), ticks, counts);
    emit_return(builder, result);
    free(arguments);
    return time;
}

/* Short calls overlap in the processor, which a clock around each would prevent. */
static LLVMValueRef build_pace(LLVMValueRef root, LLVMValueRef data)
{
    BUILDER(builder);
    LLVMValueRef pace = add_function_like(builder, root, "autojit.pace");
    LLVMValueRef timing = emit_timing(builder, data);
    LLVMValueRef serial = emit_add_to(builder, timing, offsetof(struct timing, calls), word(1));
    LLVMValueRef mask = emit_load(builder, word_type, data, FIELD(trial.run_mask));
    LLVMBasicBlockRef pass =
        emit_if(builder, LLVMBuildIsNull(builder, LLVMBuildAnd(builder, serial, mask, ""), ""));
    LLVMValueRef now = machine_emit_clock(builder, false);
    LLVMValueRef start = emit_load(builder, word_type, timing, offsetof(struct timing, run_start_ticks));
    LLVMValueRef whole = emit_word(builder, LLVMBuildIsNotNull(builder, start, ""));
    emit_timed(builder, timing, emit_load(builder, word_type, timing, offsetof(struct timing, run_arm)),
               LLVMBuildMul(builder, whole, LLVMBuildSub(builder, now, start, ""), ""),
               LLVMBuildMul(builder, whole, LLVMBuildAdd(builder, mask, word(1), ""), ""));
    emit_store(builder, now, timing, offsetof(struct timing, run_start_ticks));
    emit_store(builder, emit_arm(builder, data, serial), timing, offsetof(struct timing, run_arm));
    LLVMBuildBr(builder, pass);
    LLVMPositionBuilderAtEnd(builder, pass);
    emit_jump(
        builder,
        emit_target(builder, data, emit_load(builder, word_type, timing, offsetof(struct timing, run_arm))),
        NULL);
    return pace;
}

static LLVMValueRef build_replay(const struct harness *harness, LLVMValueRef root)
{
    BUILDER(builder);
    LLVMTypeRef types[] = {pointer_type, pointer_type, pointer_type, word_type};
    LLVMValueRef replay = LLVMAddFunction(LLVMGetGlobalParent(root), "autojit.replay",
                                          LLVMFunctionType(void_type, types, COUNT_OF(types), false));
    copy_target(root, replay);
    emit_block(builder, replay);
    LLVMValueRef left = LLVMBuildAlloca(builder, word_type, ""), *arguments = arguments_of(root);
    emit_store(builder, LLVMGetParam(replay, 3), left, 0);
    LLVMBasicBlockRef again = LLVMAppendBasicBlockInContext(context, replay, "");
    LLVMBuildBr(builder, again);

    LLVMPositionBuilderAtEnd(builder, again);
    for (unsigned i = 0; i < LLVMCountParams(root); i++) {
        arguments[i] =
            emit_load(builder, LLVMTypeOf(arguments[i]), LLVMGetParam(replay, 1), harness->offsets[i]);
        LLVMSetAlignment(arguments[i], 1);
    }
    LLVMValueRef result = emit_call_like(builder, root, LLVMGetParam(replay, 0), arguments);
    if (harness->result_size)
        emit_store(builder, result, LLVMGetParam(replay, 2), 0);
    LLVMBasicBlockRef done =
        emit_if(builder, LLVMBuildIsNotNull(builder, emit_add_to(builder, left, 0, word(-1)), ""));
    LLVMBuildBr(builder, again);
    LLVMPositionBuilderAtEnd(builder, done);
    LLVMBuildRetVoid(builder);
    free(arguments);
    return replay;
}

/* Where no caller reads the result, the optimizer has left it undefined. */
static bool has_result(LLVMValueRef root)
{
    FOR_BODY (instruction, root)
        if (ir_opcode(instruction) == LLVMRet && LLVMGetNumOperands(instruction) &&
            !LLVMIsUndef(LLVMGetOperand(instruction, 0)))
            return true;
    return false;
}

bool harness_lay_out(LLVMValueRef root, struct harness *harness, struct refusal *why)
{
    LLVMModuleRef module = LLVMGetGlobalParent(root);
    *harness = (struct harness){.record_size = sizeof(uint64_t)};

    for (unsigned i = 0; i < LLVMCountParams(root) && harness->record_size <= MAX_RECORD_SIZE; i++) {
        harness->offsets[MIN(i, COUNT_OF(harness->offsets) - 1)] = harness->record_size;
        harness->record_size +=
            align_up(size_of(module, LLVMTypeOf(LLVMGetParam(root, i))), sizeof(uint64_t));
    }
    if (has_result(root))
        harness->result_size = size_of(module, LLVMGetReturnType(LLVMGlobalGetValueType(root)));
    if (harness->record_size > MAX_RECORD_SIZE || harness->result_size > MAX_RECORD_SIZE)
        return refuse(why, REASON_UNSUPPORTED, "over %d bytes of arguments", MAX_RECORD_SIZE);
    return true;
}

bool harness_build(struct closure *closure, LLVMValueRef root, bool is_loop, struct harness *harness,
                   struct refusal *why)
{
    LLVMModuleRef module = closure_module(closure);
    if (!harness_lay_out(root, harness, why))
        return false;
    harness->is_loop = is_loop;
    LLVMValueRef data =
        add_variable(module, DATA, FIELD(records) + (1 + RING_RECORDS) * harness->record_size);
    LLVMValueRef functions[] = {build_watch(harness, root, data), build_time(harness, root, data),
                                build_replay(harness, root), build_pace(root, data)};
    struct linked linked;
    bool built = load_functions(closure, functions, COUNT_OF(functions), EFFORT_QUICK, NULL, &linked, why);
    if (built) {
        profilers_announce(&linked);
        harness->data = linked_address(&linked, DATA);
        harness->watch = linked_address(&linked, ir_name(functions[0]));
        harness->time = linked_address(&linked, ir_name(functions[1]));
        harness->replay = linked_address(&linked, ir_name(functions[2]));
        harness->pace = linked_address(&linked, ir_name(functions[3]));
    }
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        LLVMDeleteFunction(functions[i]);
    LLVMDeleteGlobal(data);
    return built;
}
