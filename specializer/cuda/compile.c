#include "specializer/cuda/compile.h"

#include "common/base/files.h"
#include "common/base/options.h"
#include "common/ir/slice.h"
#include "common/protocol/cuda_format.h"
#include "specializer/cuda/checked.h"
#include "specializer/cuda/lift.h"
#include "specializer/passes/inject.h"
#include "specializer/passes/loops/unroll.h"
#include "specializer/passes/prepare/floats.h"
#include "targets/nvptx/gpu.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LAYERS = 8, SHORT_LOOP = 128, LONGEST_WALK = 8 };

/* A GPU has many registers, and no vectorizer that would want the loops. */
static const struct unroll_limits unroll_limits = {32, 1500, 6000, 12000};

#define COMBINE "instcombine<no-verify-fixpoint>"
#define FOLD                                                                                               \
    "sroa<modify-cfg>,early-cse<memssa>,sccp,simplifycfg," COMBINE ",simplifycfg,sroa<modify-cfg>,"        \
    "loop-mssa(loop-rotate,licm<allowspeculation>),loop(indvars,loop-deletion),simplifycfg,loop-simplify," \
    "lcssa"

static size_t count_unknowns(LLVMValueRef function)
{
    struct flow *flow = flow_open(function);
    size_t count = 0;
    FOR_LOOPS (loop, flow)
        count += !loop_most_trips(flow, loop) || loop_most_trips(flow, loop) > SHORT_LOOP;
    flow_close(flow);
    FOR_BODY (instruction, function)
        count += is_division(instruction) && !LLVMIsConstant(LLVMGetOperand(instruction, 1));
    return count;
}

/* Clang has unrolled a loop of unknown length a few times, and barred more. */
static void lift_bars(LLVMValueRef function)
{
    struct flow *flow = flow_open(function);
    FOR_LOOPS (loop, flow)
        if (loop_trips(flow, loop))
            loop_clear_hints(loop);
    flow_close(flow);
}

static bool walks_arguments(struct loop *loop)
{
    FOR_NEST (load, loop)
        if (ir_opcode(load) == LLVMLoad && is_word_sized(load) && access_origin(load) &&
            passed_type(access_origin(load)))
            return true;
    return false;
}

/* Each size in an array that is passed by value then has a load of its own, and can be fixed. */
static bool unroll_walk(LLVMValueRef function)
{
    struct flow *flow = flow_open(function);
    bool has_unrolled = false;
    FOR_LOOPS (loop, flow) {
        unsigned trips = loop_trips(flow, loop);
        if (trips && trips <= LONGEST_WALK && trips * loop_size(loop) <= unroll_limits.stack_loop_size &&
            walks_arguments(loop) && (has_unrolled = loop_unroll(flow, loop, trips)))
            break;
    }
    flow_close(flow);
    return has_unrolled;
}

/* An operand in constant memory costs nothing, and neither LLVM nor ptxas knows what it holds. */
static LLVMValueRef emit_hidden(LLVMBuilderRef builder, LLVMModuleRef module, struct value_map *homes,
                                LLVMValueRef constant)
{
    LLVMValueRef home = map_get_pointer(homes, constant);
    if (!home) {
        char *name = format("autojit_hidden_%zu", homes->count);
        home = LLVMAddGlobalInAddressSpace(module, LLVMTypeOf(constant), name, SPACE_CONSTANT);
        LLVMSetInitializer(home, constant);
        LLVMSetGlobalConstant(home, true);
        LLVMSetExternallyInitialized(home, true);
        map_set_pointer(homes, constant, home);
        free(name);
    }
    return LLVMBuildLoad2(builder, LLVMTypeOf(constant), home, "");
}

/* ptxas unrolls loops too, and then knows their counters. */
static bool may_become_constant(LLVMValueRef value)
{
    LLVMOpcode opcode = ir_opcode(value);
    bool converts = opcode == LLVMSIToFP || opcode == LLVMUIToFP;
    return (converts || opcode == LLVMBitCast) && is_word_sized(LLVMGetOperand(value, 0)) &&
           LLVMTypeOf(LLVMGetOperand(value, 0)) != bit_type &&
           (converts || follows_from(LLVMGetOperand(value, 0), NULL, &(struct value_map){0}));
}

/* A GPU has one rounding mode, but NaNs and approximations of its own, so nothing may be folded. */
static void unseal(LLVMValueRef function)
{
    BUILDER(builder);
    LLVMModuleRef module = LLVMGetGlobalParent(function);
    struct value_map homes = {0};
    FOR_BODY (instruction, function) {
        LLVMValueRef sealed = floats_sealed_value(instruction);
        if (sealed && LLVMIsConstant(sealed)) {
            emit_before(builder, instruction);
            LLVMSetOperand(instruction, 0, emit_hidden(builder, module, &homes, sealed));
        } else if (may_become_constant(instruction)) {
            emit_before(builder, instruction);
            LLVMValueRef number = LLVMGetOperand(instruction, 0),
                         zero = emit_hidden(builder, module, &homes, LLVMConstNull(LLVMTypeOf(number)));
            LLVMSetOperand(instruction, 0, LLVMBuildXor(builder, number, zero, ""));
        }
    }
    map_clear(&homes);
    floats_unseal(function);
}

bool kernel_specialize(LLVMValueRef kernel, struct launch_facts *facts, bool unrolls_far)
{
    size_t unknowns = count_unknowns(kernel);
    LLVMValueRef clone = bridge_copy_function(kernel, NULL, 0);
    char *name = format("%s", ir_name(kernel));
    ir_rename(clone, CLONE_KERNEL);
    floats_seal(clone);
    facts_apply(facts, clone);
    gpu_run_passes(clone, "nvvm-intr-range," FOLD);
    bool is_simpler = count_unknowns(clone) < unknowns;
    for (unsigned layer = 0; layer < MAX_LAYERS; layer++) {
        lift_bars(clone);
        bool has_unrolled = unrolls_far && (unroll_layer(clone, unroll_limits) || unroll_walk(clone));
        if (has_unrolled)
            gpu_run_passes(clone, FOLD);
        if (facts_apply(facts, clone))
            gpu_run_passes(clone, FOLD);
        else if (!has_unrolled)
            break;
    }
    inject_fault(clone, name, false);
    free(name);
    return is_simpler || count_unknowns(clone) < unknowns;
}

static void dump(const char *name, const char *suffix, const char *text)
{
    static unsigned serial;
    char *path = format("%s/%.100s.%d.%u.%s", options.dump, name, getpid(), serial++ / 2, suffix);
    mkdir(options.dump, ACCESSPERMS);
    if (file_replace(AT_FDCWD, path, DEFFILEMODE, text, strlen(text)))
        log_line("%s cannot be written", path);
    free(path);
}

char *kernel_finish(LLVMValueRef kernel, const struct launch_facts *facts)
{
    LLVMModuleRef module = LLVMGetGlobalParent(kernel);
    LLVMValueRef clone = LLVMGetNamedFunction(module, CLONE_KERNEL);
    /* The checked kernel has to compute what the original does, so that is kept from LLVM's passes. */
    set_attribute(kernel, "noinline");
    set_attribute(kernel, "optnone");
    gpu_run_module_passes(module, "default<O3>");
    drop_attribute(kernel, "optnone");
    unseal(clone);

    facts_require_shape(facts, kernel);
    checked_add(kernel);
    LLVMDeleteFunction(kernel);
    FOR_FUNCTIONS (function, module)
        if (!LLVMIsDeclaration(function) && LLVMGetFunctionCallConv(function) != LLVMPTXKernelCallConv)
            LLVMSetLinkage(function, LLVMInternalLinkage);
    gpu_run_module_passes(module, "always-inline,globaldce");
    gpu_run_passes(LLVMGetNamedFunction(module, CHECKED_KERNEL),
                   "sroa<modify-cfg>,early-cse<memssa>,loop-mssa(licm<allowspeculation>)");
    if (options.dump)
        dump(facts->head->name, "ll", LLVMPrintModuleToString(module));
    char *ptx = gpu_emit(module);
    if (options.dump)
        dump(facts->head->name, "ptx", ptx);
    return ptx;
}
