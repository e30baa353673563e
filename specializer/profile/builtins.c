#include "specializer/profile/builtins.h"

#include "common/base/options.h"
#include "common/ir/bitcode.h"
#include "common/ir/emit.h"
#include "specializer/passes/gate/nests.h"
#include "targets/builtins/bitcode.h"
#include "targets/builtins/builtin.h"
#include "targets/builtins/qsort_check.h"
#include "targets/x86_64/machine.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define KEPT "autojit.kept"         /* on a builtin's own call to the library */
#define WITHHELD "autojit.withheld" /* on a call that is `nobuiltin` only until its uses are known */
enum { SPARE_ALIGNMENT = 16, LEAST_PAGES = (1 << 30) / PAGE };

enum family { ROUNDING, SORTING, SEARCHING, STRING, ASSIGNING };

static const struct row {
    const char *callee, *builtin;
    enum family family;
    unsigned watched;
} rows[] = {
    {"qsort", "qsort", SORTING, 1 << 3},
    {"qsort_r", "qsort_r", SORTING, 1 << 3},
    {"bsearch", "bsearch", SEARCHING, 1 << 4},
    {"strlen", "strlen", STRING, 1 << 0},
    {"strchr", "strchr", STRING, 1 << 0},
    {"strspn", "strspn", STRING, 1 << 1},
    {"strcspn", "strcspn", STRING, 1 << 1},
    {"strcmp", "strcmp", STRING, 1 << 0 | 1 << 1},
    {"strncmp", "strncmp", STRING, 1 << 0 | 1 << 1},
    {"lrint", "lrint", ROUNDING, 0},
    {"llrint", "lrint", ROUNDING, 0},
    {"lrintf", "lrintf", ROUNDING, 0},
    {"llrintf", "lrintf", ROUNDING, 0},
    {"lround", "lround", ROUNDING, 0},
    {"llround", "lround", ROUNDING, 0},
    {"lroundf", "lroundf", ROUNDING, 0},
    {"llroundf", "lroundf", ROUNDING, 0},
    {"llvm.round.f64", "round", ROUNDING, 0},
    {"llvm.round.f32", "roundf", ROUNDING, 0},
    {FORTRAN_ASSIGN, "fortran_assign", ASSIGNING, 0},
};

static const char *callee_name(LLVMValueRef call)
{
    return ir_callee(call) ? ir_name(ir_callee(call)) : "";
}

static const struct row *row_of(LLVMValueRef call)
{
    for (const struct row *row = rows; ir_callee(call) && row < rows + COUNT_OF(rows); row++)
        if (strcmp(row->callee, callee_name(call)) == 0)
            return row;
    return NULL;
}

/* An attribute, since a call loses its metadata when inlining makes it an invoke. */
static void mark(LLVMValueRef call, const char *name)
{
    LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex,
                             LLVMCreateStringAttribute(context, name, strlen(name), "", 0));
}

static bool is_marked(LLVMValueRef call, const char *name)
{
    return LLVMGetCallSiteStringAttribute(call, LLVMAttributeFunctionIndex, name, strlen(name));
}

static bool reaches_library(struct closure *closure, LLVMValueRef call, const char *soname)
{
    const struct function *function = closure_callee(closure, ir_callee(call));
    void *library = function ? dlopen(soname, RTLD_LAZY) : NULL;
    struct link_map *map;
    struct stat ours, theirs;
    return library && dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) == 0 && stat(map->l_name, &ours) == 0 &&
           fstat(image_fd(function->image), &theirs) == 0 && ours.st_dev == theirs.st_dev &&
           ours.st_ino == theirs.st_ino;
}

/* How many bytes of each element a comparator reads, if it is all that targets/builtins/builtin.h asks; else
 * 0. */
static uint64_t reach_of(LLVMValueRef comparator)
{
    struct flow *flow = flow_open(comparator);
    size_t loop_count;
    flow_loops(flow, &loop_count);
    flow_close(flow);
    if (loop_count)
        return 0;
    uint64_t reach = 0;
    FOR_BODY (instruction, comparator) {
        LLVMOpcode opcode = ir_opcode(instruction);
        int64_t offset;
        if (opcode == LLVMLoad) {
            LLVMValueRef element = bridge_strip_offset(instruction, LLVMGetOperand(instruction, 0), &offset);
            if (!is_plain_access(instruction) || LLVMGetAlignment(instruction) > SPARE_ALIGNMENT ||
                offset < 0 ||
                (element != LLVMGetParam(comparator, 0) && element != LLVMGetParam(comparator, 1)))
                return 0;
            reach = MAX(reach, offset + size_of(LLVMGetGlobalParent(comparator), LLVMTypeOf(instruction)));
        } else if (opcode != LLVMGetElementPtr) {
            bool joins = opcode == LLVMPHI || opcode == LLVMBr || opcode == LLVMSwitch || opcode == LLVMRet;
            if (!joins && !bridge_is_speculatable(instruction))
                return 0;
            for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
                LLVMValueRef operand = LLVMGetOperand(instruction, i);
                if (LLVMIsAArgument(operand) || ir_opcode(operand) == LLVMGetElementPtr)
                    return 0;
            }
        }
    }
    return reach;
}

/* What the names in a builtin stand for, in one copy of it. */
struct instance {
    struct closure *closure;
    LLVMValueRef call;
    LLVMValueRef comparators[MAX_TARGETS + 1]; /* the first is this copy's; ends with NULL */
    bool is_first_stable;
    const char *shortcut; /* a builtin that is not in the table */
};

/* By the size of two descriptors on the stack; 0 unless that is the same, and just holds some dimensions. */
static uint64_t rank_of(LLVMValueRef assignment)
{
    uint64_t sizes[2] = {0}, start = offsetof(struct descriptor, dimensions),
             each = (sizeof(struct descriptor) - start) / MAX_RANK;
    for (unsigned i = 0; i < 2 && i < LLVMGetNumArgOperands(assignment); i++) {
        LLVMValueRef slot = LLVMGetOperand(assignment, i);
        if (ir_opcode(slot) == LLVMAlloca && LLVMIsAConstantInt(LLVMGetOperand(slot, 0)))
            sizes[i] = size_of(LLVMGetGlobalParent(function_of(slot)), LLVMGetAllocatedType(slot)) *
                       LLVMConstIntGetZExtValue(LLVMGetOperand(slot, 0));
    }
    bool fits = sizes[0] == sizes[1] && sizes[0] > start && sizes[0] <= sizeof(struct descriptor) &&
                (sizes[0] - start) % each == 0;
    return fits ? (sizes[0] - start) / each : 0;
}

static LLVMValueRef add_constant(LLVMModuleRef module, uint64_t value)
{
    LLVMValueRef constant = LLVMAddGlobal(module, word_type, "autojit.known");
    LLVMSetInitializer(constant, word(value));
    LLVMSetGlobalConstant(constant, true);
    LLVMSetLinkage(constant, LLVMPrivateLinkage);
    return constant;
}

static LLVMValueRef bind_name(LLVMValueRef global, void *opaque)
{
    const struct instance *instance = opaque;
    LLVMModuleRef module = closure_module(instance->closure);
    const char *name = ir_name(global);
    if (strcmp(name, "known_compare") == 0 || strcmp(name, "known_compare_r") == 0)
        return instance->comparators[0];
    if (strcmp(name, "known_reach") == 0)
        return add_constant(module, reach_of(closure_body(instance->closure, instance->comparators[0])));
    if (strcmp(name, "known_stack_bytes") == 0)
        return add_constant(module, qsort_stack_bytes());
    if (strcmp(name, "known_stable_side") == 0)
        return add_constant(module, !instance->is_first_stable);
    if (strcmp(name, "known_rank") == 0)
        return add_constant(module, rank_of(instance->call));
    LLVMValueRef known = LLVMGetNamedFunction(module, name);
    return known ? known : declare_like(module, global, name);
}

/* Where a sort reads and writes depends on the data, so no check of overlap can pay. */
static void forgo_gates(LLVMValueRef body)
{
    hint_every_loop(body, HINT_TRIED, 1);
}

/* Each comparator gets a copy of the builtin, which passes other calls on to the next. */
static bool inline_builtin(struct tree *tree, struct instance instance)
{
    LLVMValueRef call = instance.call, callee = ir_callee(call);
    const char *name = instance.shortcut ? instance.shortcut : row_of(call)->builtin;
    LLVMValueRef builtin = bitcode_builtin(clone_target()->level, name);
    if (!builtin || LLVMGlobalGetValueType(builtin) != LLVMGetCalledFunctionType(call))
        return false;
    LLVMValueRef body = copy_function(closure_module(tree->closure), builtin, "", bind_name, &instance);
    forgo_gates(body);
    memmove((void *)instance.comparators, (void *)(instance.comparators + 1),
            MAX_TARGETS * sizeof(LLVMValueRef));
    FOR_BODY (inner, body) {
        instance.call = inner;
        if (ir_callee(inner) == callee && !(instance.comparators[0] && inline_builtin(tree, instance)))
            mark(inner, KEPT);
    }
    unsigned callee_operand = LLVMGetNumOperands(call) - 1;
    LLVMSetOperand(call, callee_operand, body);
    bool inlined = bridge_inline(call);
    if (inlined)
        add_line(tree->inlined, sizeof tree->inlined, name);
    else
        LLVMSetOperand(call, callee_operand, callee);
    LLVMDeleteFunction(body);
    return inlined;
}

static bool is_comparison(LLVMValueRef call)
{
    static const char *const names[] = {"memcmp", "bcmp", "strcmp", "strncmp"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(callee_name(call), names[i]) == 0)
            return true;
    return false;
}

/* Given a constant, LLVM turns these into code that gets only the sign right. One that had its constant from
   the start has met that fate in the original too. */
static void withhold(LLVMValueRef call)
{
    unsigned nobuiltin = ir_attribute_kind("nobuiltin");
    if (LLVMGetCallSiteEnumAttribute(call, LLVMAttributeFunctionIndex, nobuiltin) ||
        (!ir_calls(call, "str") && LLVMIsConstant(LLVMGetOperand(call, LLVMGetNumArgOperands(call) - 1))))
        return;
    LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex,
                             LLVMCreateEnumAttribute(context, nobuiltin, 0));
    mark(call, WITHHELD);
}

void builtins_prepare(struct tree *tree, LLVMValueRef body)
{
    /* An intrinsic was a call only where the original had no instruction for it. */
    bool had_instruction = has_feature(text_attribute(body, "target-features"), "sse4.1"), assigns = false;
    FOR_BODY (call, body) {
        const struct row *row = row_of(call);
        if (is_comparison(call))
            withhold(call);
        else if (row && row->family == ROUNDING &&
                 (ir_calls(call, "llvm.")
                      ? !had_instruction
                      : options.builtins && reaches_library(tree->closure, call, LIBM_SO)))
            inline_builtin(tree, (struct instance){.closure = tree->closure, .call = call});
        else if (row && row->family == ASSIGNING && options.builtins && !is_marked(call, KEPT) &&
                 rank_of(call))
            assigns |= inline_builtin(tree, (struct instance){.closure = tree->closure, .call = call});
    }
    if (assigns)
        run_passes(body, "instcombine<no-verify-fixpoint>,simplifycfg,sroa<modify-cfg>");
}

void builtins_add_shortcuts(struct tree *tree)
{
    static const char *const shortcuts[][3] = {
        {"strcmp", "any_strcmp", LIBC_SO}, {"strcspn", "any_strcspn", LIBC_SO}, {"fmod", "fmod", LIBM_SO}};
    LIST(struct instance) chosen = {0};
    FOR_BODY (call, tree->function)
        for (size_t i = 0; options.builtins && i < COUNT_OF(shortcuts); i++)
            if (strcmp(callee_name(call), shortcuts[i][0]) == 0 &&
                reaches_library(tree->closure, call, shortcuts[i][2]))
                LIST_ADD(chosen, (struct instance){
                                     .closure = tree->closure, .call = call, .shortcut = shortcuts[i][1]});
    FOR_LIST (instance, chosen)
        inline_builtin(tree, *instance);
    free(chosen.items);
}

static bool is_sign_test(LLVMValueRef user)
{
    LLVMOpcode opcode = ir_opcode(user);
    bool shifts = opcode == LLVMLShr || opcode == LLVMAShr;
    if ((!shifts && opcode != LLVMICmp && !ir_calls(user, "llvm.scmp.")) ||
        !LLVMIsAConstantInt(LLVMGetOperand(user, 1)))
        return false;
    long long bound = LLVMConstIntGetSExtValue(LLVMGetOperand(user, 1));
    LLVMIntPredicate predicate = LLVMGetICmpPredicate(user);
    return shifts ? bound == 31
                  : !bound || (bound == 1 && predicate == LLVMIntSLT) ||
                        (bound == -1 && predicate == LLVMIntSGT);
}

static bool only_sign_matters(LLVMValueRef value, struct value_map *visited)
{
    if (map_get(visited, value) != 0)
        return true;
    map_set(visited, value, true);
    FOR_USES (use, value) {
        LLVMValueRef user = LLVMGetUser(use);
        bool passes_on =
            ir_opcode(user) == LLVMPHI || ir_opcode(user) == LLVMSelect || ir_opcode(user) == LLVMFreeze;
        if (!is_sign_test(user) && !(passes_on && only_sign_matters(user, visited)))
            return false;
    }
    return true;
}

void builtins_release(struct tree *tree)
{
    FOR_BODY (call, tree->function) {
        struct value_map visited = {0};
        if (options.builtins && is_comparison(call) && is_marked(call, WITHHELD) &&
            only_sign_matters(call, &visited) && reaches_library(tree->closure, call, LIBC_SO))
            LLVMRemoveCallSiteEnumAttribute(call, LLVMAttributeFunctionIndex, ir_attribute_kind("nobuiltin"));
        map_clear(&visited);
    }
}

unsigned builtin_watched(LLVMValueRef call)
{
    const struct row *row = options.builtins ? row_of(call) : NULL;
    return row && !is_marked(call, KEPT) && !(row->watched >> LLVMGetNumArgOperands(call)) ? row->watched : 0;
}

/* Whether every call saw the same short string there. */
static bool is_stable_string(const struct profile *profile, size_t point)
{
    /* The probe had its own copy of a literal, which is gone. */
    LLVMValueRef literal = LLVMIsAGlobalVariable(profile->points.items[point].value);
    if (literal && LLVMGetInitializer(literal))
        return size_of(LLVMGetGlobalParent(literal), LLVMGlobalGetValueType(literal)) <= SHORT_STRING;
    char first[SHORT_STRING] = "", text[SHORT_STRING];
    FOR_LIST (sighting, profile->sightings) {
        const struct observation *seen = sighting->seen[point];
        if (!seen)
            continue;
        size_t size = 0;
        do
            if (size == SHORT_STRING || !is_constant(seen) ||
                snapshot_read(sighting->call->snapshot, seen->ors + size, &text[size], 1) < 0)
                return false;
        while (text[size++]);
        if (*first && strcmp(first, text) != 0)
            return false;
        memcpy(first, text, size);
    }
    return *first;
}

static bool find_comparators(struct instance *instance, const struct profile *profile, size_t point)
{
    struct table_entry targets[MAX_TARGETS];
    LLVMTypeRef parameters[] = {pointer_type, pointer_type, pointer_type};
    LLVMTypeRef type =
        LLVMFunctionType(int_type, parameters, ir_calls(instance->call, "qsort_r") ? 3 : 2, false);
    size_t found = 0;
    for (size_t i = 0, count = find_targets(profile, point, targets); i < count; i++) {
        LLVMValueRef comparator = closure_declare(instance->closure, targets[i].value);
        if (comparator && LLVMGlobalGetValueType(comparator) == type &&
            LLVMGetFunctionCallConv(comparator) == LLVMCCallConv)
            instance->comparators[found++] = comparator;
    }
    return found > 0;
}

static bool choose(struct instance *instance, const struct profile *profile, size_t point)
{
    enum family family = row_of(instance->call)->family;
    if (family == SORTING && (!qsort_matches_builtin() || sysconf(_SC_PHYS_PAGES) < LEAST_PAGES))
        return false;
    instance->is_first_stable = profile->points.items[point].value == LLVMGetOperand(instance->call, 0);
    return (family == STRING ? is_stable_string(profile, point)
                             : find_comparators(instance, profile, point)) &&
           reaches_library(instance->closure, instance->call, LIBC_SO);
}

bool builtins_grow(struct tree *tree, const struct profile *profile, double least)
{
    /* All are chosen first, since inlining splits the blocks that the counts belong to. */
    LIST(struct instance) chosen = {0};
    FOR_LIST (point, profile->points) {
        struct instance instance = {.closure = tree->closure, .call = point->call};
        if (point->call && builtin_watched(point->call) &&
            (!chosen.count || chosen.items[chosen.count - 1].call != point->call) &&
            map_get(&profile->counts, LLVMGetInstructionParent(point->call)) >= least &&
            choose(&instance, profile, point - profile->points.items))
            LIST_ADD(chosen, instance);
    }
    bool grown = false;
    FOR_LIST (instance, chosen)
        grown |= ir_size(tree->function) < MIN(TREE_LIMIT, options.max_instructions) &&
                 inline_builtin(tree, *instance);
    free(chosen.items);
    return grown;
}
