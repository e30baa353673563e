/* Which products a GPU kernel fuses with a sum is decided only in the back end, by rules that depend on the
   order of its work. So we ask it: a copy of the module is compiled with a line number for each instruction,
   and the PTX shows what became of each sum. */
#include "common/protocol/cuda_format.h"
#include "plugin/plugin.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <math.h>

enum { REGISTER_SIZE = 16, NEITHER = -1, UNCERTAIN = -2 };

/* What the back end made of one instruction. */
struct fate {
    bool is_fused, is_sum, is_product;
    bool is_loose;   /* it has no rounding mode, which lets ptxas fuse it */
    unsigned addend; /* of a fused one: the line that computed it */
};
typedef LIST(struct fate) fate_list; /* by line */

struct definition {
    char name[REGISTER_SIZE];
    unsigned line;
};
typedef LIST(struct definition) definition_list;

static void number_lines(LLVMModuleRef module)
{
    LLVMContextRef context = LLVMGetModuleContext(module);
    LLVMDIBuilderRef builder = LLVMCreateDIBuilder(module);
    LLVMMetadataRef file = LLVMDIBuilderCreateFile(builder, "lines", strlen("lines"), "", 0);
    LLVMDIBuilderCreateCompileUnit(builder, LLVMDWARFSourceLanguageC, file, "", 0, true, "", 0, 0, "", 0,
                                   LLVMDWARFEmissionLineTablesOnly, 0, false, false, "", 0, "", 0);
    LLVMMetadataRef type = LLVMDIBuilderCreateSubroutineType(builder, file, NULL, 0, LLVMDIFlagZero);
    unsigned line = 0;
    FOR_FUNCTIONS (function, module) {
        if (LLVMIsDeclaration(function))
            continue;
        LLVMMetadataRef scope = LLVMDIBuilderCreateFunction(builder, file, "f", 1, "", 0, file, 0, type, true,
                                                            true, 0, LLVMDIFlagZero, true);
        LLVMSetSubprogram(function, scope);
        FOR_BODY (instruction, function)
            LLVMInstructionSetDebugLoc(instruction,
                                       LLVMDIBuilderCreateDebugLocation(context, ++line, 0, scope, NULL));
    }
    LLVMDIBuilderFinalize(builder);
    LLVMDisposeDIBuilder(builder);
}

static unsigned line_of(const definition_list *definitions, const char *name)
{
    for (size_t i = definitions->count; i-- > 0;)
        if (strcmp(definitions->items[i].name, name) == 0)
            return definitions->items[i].line;
    return 0;
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static void read_instruction(const char *text, unsigned line, struct fate *fate, definition_list *definitions)
{
    char operation[32] = "", operands[4][REGISTER_SIZE] = {""};
    (void)sscanf(text, " %31s %15[^,], %15[^,;], %15[^,;], %15[^,;]", operation, operands[0], operands[1],
                 operands[2], operands[3]);
    if (!strstr(operation, ".f") && !strstr(operation, ".bf"))
        return;
    bool is_sum = starts_with(operation, "add.") || starts_with(operation, "sub.");
    bool is_product = starts_with(operation, "mul.");
    if (starts_with(operation, "fma.")) {
        fate->is_fused = true;
        fate->addend = line_of(definitions, operands[3]);
    }
    fate->is_sum |= is_sum;
    fate->is_product |= is_product;
    fate->is_loose |= (is_sum || is_product) && !strstr(operation, ".rn");
    struct definition definition = {.line = starts_with(operation, "neg.") ? line_of(definitions, operands[1])
                                                                           : line};
    memcpy(definition.name, operands[0], REGISTER_SIZE);
    LIST_ADD(*definitions, definition);
}

static bool ask_back_end(LLVMModuleRef module, LLVMTargetMachineRef machine, fate_list *fates)
{
    LLVMModuleRef copy = LLVMCloneModule(module);
    LLVMMemoryBufferRef buffer = NULL;
    char *problem = NULL;
    number_lines(copy);
    pass_toggle_code_motion();
    bool has_failed = LLVMTargetMachineEmitToMemoryBuffer(machine, copy, LLVMAssemblyFile, &problem, &buffer);
    pass_toggle_code_motion();
    char *ptx = format("%.*s", (int)LLVMGetBufferSize(buffer), LLVMGetBufferStart(buffer)), *rest = ptx;
    definition_list definitions = {0};
    unsigned line = 0;
    for (char *text; (text = strsep(&rest, "\n"));) {
        char *words = NULL;
        if (*text == '}')
            definitions.count = line = 0;
        else if (starts_with(text, "\t.loc\t") && strtoul(text + strlen("\t.loc\t"), &words, 10))
            line = strtoul(words, NULL, 10);
        else if (line < fates->count)
            read_instruction(text, line, &fates->items[line], &definitions);
    }
    free(definitions.items);
    free(ptx);
    LLVMDisposeMessage(problem);
    LLVMDisposeMemoryBuffer(buffer);
    LLVMDisposeModule(copy);
    return !has_failed;
}

struct term {
    LLVMValueRef value;
    bool is_negative;
};

static struct term term_of(LLVMValueRef value, bool is_negative)
{
    return ir_opcode(value) == LLVMFNeg ? term_of(LLVMGetOperand(value, 0), !is_negative)
                                        : (struct term){value, is_negative};
}

/* False unless it is a sum to the back end, which also makes one of a doubling. */
static bool find_terms(LLVMValueRef instruction, const struct fate *fate, struct term terms[2])
{
    LLVMOpcode opcode = ir_opcode(instruction);
    if (opcode != LLVMFAdd && opcode != LLVMFSub && opcode != LLVMFMul)
        return false;
    LLVMValueRef left = LLVMGetOperand(instruction, 0), right = LLVMGetOperand(instruction, 1);
    terms[0] = term_of(left, false);
    terms[1] = opcode == LLVMFMul ? terms[0] : term_of(right, opcode == LLVMFSub);
    return opcode != LLVMFMul ||
           ((fate->is_sum || fate->is_fused) && right == LLVMConstReal(LLVMTypeOf(right), 2));
}

struct inquiry {
    fate_list fates;
    struct value_map lines;
    struct flow *flow;
    bool fuses_all; /* whatever the flags of the instructions say */
};

/* ptxas sees across blocks, and through the head of a loop that it unrolls. */
static bool may_be_loose_product(struct inquiry *inquiry, LLVMValueRef value, struct value_map *visited)
{
    value = term_of(value, false).value;
    const struct fate *fate = &inquiry->fates.items[(size_t)map_get(&inquiry->lines, value)];
    if (ir_opcode(value) != LLVMPHI || map_get(visited, value) != 0)
        return ir_opcode(value) == LLVMFMul && (fate->is_product ? fate->is_loose : !fate->is_sum);
    map_set(visited, value, 1);
    LLVMBasicBlockRef block = LLVMGetInstructionParent(value);
    struct loop *loop = flow_loop_of(inquiry->flow, block);
    bool may = false,
         is_seen_through = LLVMCountIncoming(value) == 1 || (loop && loop_shape(loop).header == block);
    for (unsigned i = 0; is_seen_through && i < LLVMCountIncoming(value); i++)
        may = may || may_be_loose_product(inquiry, LLVMGetIncomingValue(value, i), visited);
    return may;
}

static bool may_contract(const struct inquiry *inquiry, LLVMValueRef instruction)
{
    return inquiry->fuses_all || LLVMGetFastMathFlags(instruction) & LLVMFastMathAllowContract;
}

/* libdevice's exp() adds an infinity to its argument, and uses the sum only where no rounding can show. */
static bool is_overflow_path(LLVMValueRef sum, const struct term terms[2])
{
    return !LLVMGetFastMathFlags(sum) && terms[1].value == LLVMConstReal(LLVMTypeOf(sum), INFINITY);
}

/* Which term is the fused product: 0, 1, NEITHER or UNCERTAIN. */
static int fused_term(struct inquiry *inquiry, LLVMValueRef sum, const struct fate *fate,
                      const struct term terms[2])
{
    bool is_product[] = {ir_opcode(terms[0].value) == LLVMFMul, ir_opcode(terms[1].value) == LLVMFMul};
    if (fate->is_fused) {
        bool adds[] = {map_get(&inquiry->lines, terms[0].value) == fate->addend,
                       map_get(&inquiry->lines, terms[1].value) == fate->addend};
        if (fate->is_sum || (!is_product[0] && !is_product[1]))
            return UNCERTAIN;
        return is_product[0] != is_product[1] ? is_product[1] : adds[1] ? 0 : adds[0] ? 1 : UNCERTAIN;
    }
    if (!may_contract(inquiry, sum) || is_overflow_path(sum, terms))
        return NEITHER;
    struct value_map visited = {0};
    bool is_open =
        (fate->is_loose || !fate->is_sum) && (may_be_loose_product(inquiry, terms[0].value, &visited) ||
                                              may_be_loose_product(inquiry, terms[1].value, &visited));
    map_clear(&visited);
    return is_open ? UNCERTAIN : NEITHER;
}

static LLVMValueRef emit_signed(LLVMBuilderRef builder, LLVMValueRef value, bool is_negative)
{
    return is_negative ? LLVMBuildFNeg(builder, value, "") : value;
}

static LLVMValueRef emit_fused(LLVMBuilderRef builder, LLVMValueRef sum, struct term product,
                               struct term addend)
{
    LLVMTypeRef type = LLVMTypeOf(sum);
    LLVMModuleRef module = LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInstructionParent(sum)));
    LLVMValueRef fma =
        LLVMGetIntrinsicDeclaration(module, LLVMLookupIntrinsicID("llvm.fma", strlen("llvm.fma")), &type, 1);
    LLVMPositionBuilderBefore(builder, sum);
    LLVMValueRef arguments[] = {emit_signed(builder, LLVMGetOperand(product.value, 0), product.is_negative),
                                LLVMGetOperand(product.value, 1),
                                emit_signed(builder, addend.value, addend.is_negative)};
    return LLVMBuildCall2(builder, LLVMGlobalGetValueType(fma), fma, arguments, COUNT_OF(arguments), "");
}

static void spell_out(struct inquiry *inquiry, LLVMValueRef function)
{
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
    value_list changes = {0}; /* pairs, made once every sum has been judged by the old code */
    inquiry->flow = flow_open(function);
    FOR_BODY (instruction, function) {
        struct term terms[2];
        const struct fate *fate = &inquiry->fates.items[(size_t)map_get(&inquiry->lines, instruction)];
        int fused = find_terms(instruction, fate, terms) ? fused_term(inquiry, instruction, fate, terms)
                    : ir_opcode(instruction) == LLVMFMul && fate->is_fused ? UNCERTAIN
                                                                           : NEITHER;
        if (fused == UNCERTAIN)
            set_text_attribute(function, LOOSE_FUSION, "1");
        if (fused >= 0) {
            LIST_ADD(changes, instruction);
            LIST_ADD(changes, emit_fused(builder, instruction, terms[fused], terms[!fused]));
        }
    }
    flow_close(inquiry->flow);
    for (size_t i = 0; i < changes.count; i += 2)
        LLVMReplaceAllUsesWith(changes.items[i], changes.items[i + 1]);
    free(changes.items);
    LLVMDisposeBuilder(builder);
}

bool contraction_spell_out(LLVMModuleRef module, LLVMTargetMachineRef machine, bool fuses_all)
{
    struct inquiry inquiry = {.fuses_all = fuses_all};
    bool multiplies = false;
    /* The back end starts with this too, and would leave one of two equal instructions without a line. */
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMRunPasses(module, "early-cse", machine, options);
    LLVMDisposePassBuilderOptions(options);
    LIST_ADD(inquiry.fates, (struct fate){0});
    FOR_FUNCTIONS (function, module)
        FOR_BODY (instruction, function) {
            multiplies |= ir_opcode(instruction) == LLVMFMul;
            map_set(&inquiry.lines, instruction, (double)inquiry.fates.count);
            LIST_ADD(inquiry.fates, (struct fate){0});
        }
    bool is_known = !multiplies || ask_back_end(module, machine, &inquiry.fates);
    FOR_FUNCTIONS (function, module)
        if (multiplies && is_known && !LLVMIsDeclaration(function))
            spell_out(&inquiry, function);
    map_clear(&inquiry.lines);
    free(inquiry.fates.items);
    return is_known;
}
