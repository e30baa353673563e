#include "specializer/cuda/lift.h"

#include "common/base/demangle.h"
#include "common/base/options.h"
#include "common/ir/bitcode.h"
#include "common/ir/slice.h"
#include "common/ir/value_map.h"
#include "common/protocol/cuda_format.h"
#include "lifter/binary/packed.h"
#include "targets/nvptx/gpu.h"

#include <llvm-c/Comdat.h>

typedef LIST(LLVMValueRef) function_list;

static bool has_any(const char *text, const char *const *parts)
{
    while (*parts && !strstr(text, *parts))
        parts++;
    return *parts;
}

static bool mentions_pointer(LLVMValueRef call)
{
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
        if (ir_kind(LLVMGetOperand(call, i)) == LLVMPointerTypeKind)
            return true;
    return false;
}

/* Assembly may compute, but touch no memory, name no special register, and leave ptxas nothing to fuse. */
static bool vet_assembly(LLVMValueRef assembly, struct refusal *why)
{
    size_t length = 0;
    const char *start = LLVMGetInlineAsmAsmString(assembly, &length);
    char *text = format("%.*s", (int)length, start);
    bool is_plain = !has_any(text, (const char *[]){"[", "%clock", "timer", "%smid", "%warpid", "%gridid",
                                                    "%envreg", "cluster", "griddep", "bra", "call", "trap",
                                                    "wgmma", "mul.f", "mul.bf", NULL});
    free(text);
    return is_plain || refuse(why, REASON_UNSUPPORTED, "inline assembly");
}

/* The checked kernel has to know each access, and a rehearsal may have no effect but on its copies. */
static bool vet_call(LLVMValueRef call, struct refusal *why)
{
    static const char *const understood[] = {
        "llvm.memcpy", "llvm.memmove",       "llvm.memset",  "llvm.lifetime",
        "llvm.assume", "llvm.nvvm.isspacep", "__assertfail", NULL};
    static const char *const foreign[] = {
        ".tex.",   ".tld4.",  ".suld.", ".sust.",           "clock",
        "timer",   "smid",    "warpid", "gridid",           "envreg",
        "cluster", "griddep", "async",  "readcyclecounter", "readsteadycounter",
        NULL};
    LLVMValueRef callee = ir_callee(call);
    if (LLVMIsAInlineAsm(LLVMGetCalledValue(call)))
        return vet_assembly(LLVMGetCalledValue(call), why);
    if (!callee)
        return refuse(why, REASON_UNSUPPORTED, "a call through a pointer");
    if (bitcode_is_defined(callee) || has_any(ir_name(callee), understood) ||
        (LLVMGetIntrinsicID(callee) && !mentions_pointer(call) && !has_any(ir_name(callee), foreign)))
        return true;
    char *name = demangle(ir_name(callee));
    refuse(why, REASON_UNSUPPORTED, "a call of %s", strcmp(name, "vprintf") == 0 ? "printf" : name);
    free(name);
    return false;
}

/* Integer sums, extremes and bit operations come out the same in any order, unless a thread looks at them. */
static bool depends_on_timing(LLVMValueRef instruction)
{
    if (ir_opcode(instruction) != LLVMAtomicRMW)
        return ir_opcode(instruction) == LLVMAtomicCmpXchg;
    return LLVMGetFirstUse(instruction) || ir_kind(instruction) != LLVMIntegerTypeKind ||
           LLVMGetAtomicRMWBinOp(instruction) == LLVMAtomicRMWBinOpXchg;
}

/* A rehearsal cannot compare what the user has allowed to differ. */
static bool tolerate(struct case_plan *plan, struct refusal *why, enum reason reason, const char *detail)
{
    plan->compares = false;
    return options.fast_math || refuse(why, reason, "%s", detail);
}

static bool vet_floats(LLVMValueRef instruction, struct case_plan *plan, struct refusal *why)
{
    const unsigned licences = LLVMFastMathAllowReassoc | LLVMFastMathAllowReciprocal | LLVMFastMathApproxFunc;
    if (!LLVMCanValueUseFastMathFlags(instruction))
        return true;
    if (LLVMGetFastMathFlags(instruction) & licences)
        return tolerate(plan, why, REASON_FAST_MATH, "-ffast-math");
    bridge_clear_fast_math(instruction, LLVMFastMathAllowContract);
    return true;
}

static bool vet_function(LLVMValueRef function, struct case_plan *plan, struct refusal *why)
{
    if (*text_attribute(function, LOOSE_FUSION) && !tolerate(plan, why, REASON_LOOSE_FUSION, ""))
        return false;
    for (const char *const *name = (const char *[]){"no-nans-fp-math", "no-signed-zeros-fp-math", NULL};
         *name; name++)
        if (strcmp(text_attribute(function, *name), "true") == 0 &&
            !tolerate(plan, why, REASON_FAST_MATH, "-ffast-math"))
            return false;
    FOR_BODY (instruction, function)
        if ((ir_is_call(instruction) && !vet_call(instruction, why)) || !vet_floats(instruction, plan, why) ||
            (depends_on_timing(instruction) && !tolerate(plan, why, REASON_VARIES, "an atomic operation")))
            return false;
    return true;
}

/* Reads and vets all that it calls. */
static bool gather(LLVMValueRef kernel, struct value_map *reached, struct case_plan *plan,
                   struct refusal *why)
{
    function_list functions = {0};
    LIST_ADD(functions, kernel);
    map_set(reached, kernel, 1);
    bool is_fit = true;
    for (size_t i = 0; is_fit && i < functions.count; i++) {
        LLVMValueRef function = functions.items[i];
        char *problem = bitcode_materialize(function);
        is_fit = problem ? refuse(why, REASON_CORRUPT_IR, "%s", problem) : vet_function(function, plan, why);
        free(problem);
        FOR_BODY (call, function)
            if (ir_callee(call) && bitcode_is_defined(ir_callee(call)) &&
                map_get(reached, ir_callee(call)) == 0) {
                map_set(reached, ir_callee(call), 1);
                LIST_ADD(functions, ir_callee(call));
            }
    }
    free(functions.items);
    return is_fit;
}

static bool close_module(LLVMValueRef kernel, const struct value_map *reached, struct refusal *why)
{
    LLVMModuleRef module = LLVMGetGlobalParent(kernel);
    FOR_GLOBALS (global, module)
        if (LLVMGetLinkage(global) == LLVMAppendingLinkage)
            LLVMDeleteGlobal(global);
        else if (!LLVMIsDeclaration(global))
            LLVMSetLinkage(global, LLVMInternalLinkage), LLVMSetComdat(global, NULL);
    FOR_FUNCTIONS (function, module) {
        if (!bitcode_is_defined(function))
            continue;
        if (map_get(reached, function) == 0) {
            bitcode_drop_body(function);
            continue;
        }
        LLVMSetComdat(function, NULL);
        LLVMSetLinkage(function, function == kernel ? LLVMExternalLinkage : LLVMInternalLinkage);
        drop_attribute(function, "noinline");
        drop_attribute(function, "optnone");
        if (function != kernel)
            set_attribute(function, "alwaysinline");
        FOR_BODY (call, function)
            if (ir_is_call(call))
                LLVMRemoveCallSiteEnumAttribute(call, LLVMAttributeFunctionIndex,
                                                ir_attribute_kind("noinline"));
    }
    char *problem = bitcode_finish(module);
    if (problem)
        refuse(why, REASON_CORRUPT_IR, "%s", problem);
    free(problem);
    if (problem)
        return false;
    gpu_start(kernel);
    gpu_run_module_passes(module, "always-inline,globaldce");
    FOR_FUNCTIONS (function, module)
        if (function != kernel && !LLVMIsDeclaration(function))
            return refuse(why, REASON_UNSUPPORTED, "recursion");
    return ir_size(kernel) <= options.max_instructions || refuse(why, REASON_TOO_LARGE, "%s", "");
}

static bool approximates(LLVMValueRef instruction)
{
    LLVMValueRef callee = ir_is_call(instruction) ? LLVMGetCalledValue(instruction) : NULL;
    size_t length = 0;
    const char *text = !callee                    ? ""
                       : LLVMIsAInlineAsm(callee) ? LLVMGetInlineAsmAsmString(callee, &length)
                                                  : LLVMGetValueName2(callee, &length);
    return memmem(text, length, ".approx", strlen(".approx")) ||
           memmem(text, length, "div.full", strlen("div.full"));
}

/* ptxas computes an approximation exactly where it knows the operand, as it may in a loop that it unrolls. */
static bool vet_approximations(LLVMValueRef kernel, struct case_plan *plan, struct refusal *why)
{
    struct flow *flow = flow_open(kernel);
    bool may_be_exact = false;
    FOR_BODY (call, kernel) {
        struct loop *loop = approximates(call) ? flow_loop_of(flow, LLVMGetInstructionParent(call)) : NULL;
        LLVMValueRef operand = loop ? LLVMGetOperand(call, LLVMGetNumArgOperands(call) - 1) : NULL;
        may_be_exact |= loop && loop_trips(flow, loop) && !LLVMIsConstant(operand) &&
                        follows_from(operand, NULL, &(struct value_map){0});
    }
    flow_close(flow);
    return !may_be_exact ||
           tolerate(plan, why, REASON_UNSUPPORTED, "an approximate function of a fixed loop's counter");
}

static bool only_reads(LLVMValueRef pointer, struct value_map *visited)
{
    if (map_get(visited, pointer) != 0)
        return true;
    map_set(visited, pointer, 1);
    FOR_USES (use, pointer) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsAConstantArray(user) && !LLVMGetFirstUse(user)) /* what is left of llvm.compiler.used */
            continue;
        LLVMOpcode opcode = LLVMIsAConstantExpr(user) ? LLVMGetConstOpcode(user) : ir_opcode(user);
        bool is_copied = ir_calls(user, "llvm.memcpy") && LLVMGetOperand(user, 0) != pointer;
        bool derives = opcode == LLVMGetElementPtr || opcode == LLVMAddrSpaceCast || opcode == LLVMPHI ||
                       opcode == LLVMSelect;
        if (derives ? !only_reads(user, visited)
                    : !is_copied && !(opcode == LLVMLoad && is_plain_access(user)))
            return false;
    }
    return true;
}

bool is_only_read(LLVMValueRef pointer)
{
    struct value_map visited = {0};
    bool is_read = only_reads(pointer, &visited);
    map_clear(&visited);
    return is_read;
}

LLVMTypeRef passed_type(LLVMValueRef value)
{
    LLVMAttributeRef byval = LLVMIsAArgument(value)
                                 ? LLVMGetEnumAttributeAtIndex(function_of(value), argument_index(value) + 1,
                                                               ir_attribute_kind("byval"))
                                 : NULL;
    return byval ? LLVMGetTypeAttributeValue(byval) : NULL;
}

static LLVMValueRef add_shared_state(LLVMModuleRef module, const char *name, size_t size, unsigned space)
{
    LLVMTypeRef type = LLVMArrayType2(word_type, size / sizeof(uint64_t));
    LLVMValueRef global = LLVMAddGlobalInAddressSpace(module, type, name, space);
    LLVMSetInitializer(global, LLVMConstNull(type));
    LLVMSetExternallyInitialized(global, true);
    LLVMSetGlobalConstant(global, space == SPACE_CONSTANT);
    return global;
}

/* Constant memory is fast only for its own module's code, so a clone that just reads such a variable has a
 * copy.
 */
static void mirror(LLVMValueRef variable, size_t place)
{
    char *name = format(CLONE_MIRROR "%zu", place);
    ir_rename(variable, name);
    free(name);
    LLVMSetInitializer(variable, LLVMConstNull(LLVMGlobalGetValueType(variable)));
    LLVMSetLinkage(variable, LLVMExternalLinkage);
    LLVMSetExternallyInitialized(variable, true);
}

static bool redirect(LLVMValueRef kernel, LLVMValueRef variable, LLVMValueRef setting, size_t place)
{
    BUILDER(builder);
    emit_before(builder, first_after_allocas(kernel));
    bool is_global = LLVMGetPointerAddressSpace(LLVMTypeOf(variable)) == SPACE_GLOBAL;
    LLVMValueRef address = emit_load(builder, is_global ? LLVMTypeOf(variable) : pointer_type, setting,
                                     offsetof(struct clone_setting, variables) + place * sizeof(uint64_t));
    return bridge_replace_global(
        variable, is_global ? address : LLVMBuildAddrSpaceCast(builder, address, LLVMTypeOf(variable), ""));
}

static bool bind_variables(LLVMValueRef kernel, struct case_plan *plan, struct refusal *why)
{
    LLVMModuleRef module = LLVMGetGlobalParent(kernel);
    /* Their initializers are not the clone's business, and may name other variables. */
    FOR_GLOBALS (variable, module)
        if (strstr(ir_name(variable), DEVICE_VARIABLE) && !LLVMIsDeclaration(variable))
            LLVMSetInitializer(variable, LLVMConstNull(LLVMGlobalGetValueType(variable)));
    gpu_run_module_passes(module, "globaldce");
    LLVMValueRef setting =
        add_shared_state(module, "autojit_setting", sizeof(struct clone_setting), SPACE_CONSTANT);
    add_shared_state(module, "autojit_findings", sizeof(struct clone_findings), SPACE_GLOBAL);
    FOR_GLOBALS (variable, module) {
        if (strncmp(ir_name(variable), DEVICE_VARIABLE, strlen(DEVICE_VARIABLE)) != 0)
            continue;
        if (plan->variable_count == MAX_KERNEL_VARIABLES || LLVMIsDeclaration(variable))
            return refuse(why, REASON_UNSUPPORTED, "over %d device variables, or another file's",
                          MAX_KERNEL_VARIABLES);
        size_t place = plan->variable_count++;
        plan->variables[place] = (struct kernel_variable){
            strtoul(ir_name(variable) + strlen(DEVICE_VARIABLE), NULL, 10),
            size_of(module, LLVMGlobalGetValueType(variable)),
            LLVMGetPointerAddressSpace(LLVMTypeOf(variable)) == SPACE_CONSTANT && is_only_read(variable)};
        if (plan->variables[place].is_mirrored)
            mirror(variable, place);
        else if (!redirect(kernel, variable, setting, place))
            return refuse(why, REASON_UNSUPPORTED, "a table of the addresses of device variables");
    }
    return true;
}

static LLVMModuleRef open_module(struct bytes device_ir, struct refusal *why)
{
    const struct device_ir *header = (const void *)device_ir.data;
    size_t room = device_ir.size >= sizeof *header ? device_ir.size - sizeof *header : 0, size = 0;
    if (room && header->version > DEVICE_IR_VERSION) {
        refuse(why, REASON_NEWER_IR, "%s", "");
        return NULL;
    }
    bool is_whole = room && header->variable_count <= room / sizeof(uint64_t) &&
                    header->bitcode_size <= room - header->variable_count * sizeof(uint64_t);
    void *bitcode =
        is_whole ? packed_unpack(header->variables + header->variable_count, header->bitcode_size, &size)
                 : NULL;
    LLVMModuleRef module = NULL;
    char *problem = bitcode ? bitcode_open(bitcode, size, &module) : format("%s", "");
    if (problem)
        refuse(why, REASON_CORRUPT_IR, "%s", problem);
    free(problem);
    return problem ? NULL : module;
}

LLVMValueRef kernel_lift(struct bytes device_ir, const char *name, struct case_plan *plan,
                         struct refusal *why)
{
    LLVMModuleRef module = open_module(device_ir, why);
    LLVMValueRef kernel = module ? LLVMGetNamedFunction(module, name) : NULL;
    if (!kernel || !bitcode_is_defined(kernel)) {
        if (module)
            refuse(why, REASON_UNSUPPORTED, "relocatable device code");
        return NULL;
    }
    emit_start(module);
    struct value_map reached = {0};
    bool is_fit = gather(kernel, &reached, plan, why) && close_module(kernel, &reached, why) &&
                  vet_approximations(kernel, plan, why) && bind_variables(kernel, plan, why);
    map_clear(&reached);
    return is_fit ? kernel : NULL;
}
