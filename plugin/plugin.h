/* The Clang plugin's parts. For each function, choose.c picks loops and live_values.c works out what crosses
   their borders; outline.c copies them; embed.c captures the module; only then does sites.c change the code.
 */
#pragma once
#include "common/base/base.h"
#include "common/ir/bridge.h"
#include "common/ir/dispatch.h"
#include "common/ir/ir.h"
#include "common/ir/value_map.h"
#include "plugin/pass.h"
#include "targets/target.h"

enum { MAX_DEPTH = 2 };

typedef LIST(LLVMValueRef) value_list;

enum exit_kind {
    EXIT_BRANCH,
    EXIT_UNWIND,
    EXIT_TERMINATE,   /* to std::terminate, which the outlined loop calls itself */
    EXIT_UNREACHABLE, /* never taken */
};

struct loop_exit {
    enum exit_kind kind;
    LLVMBasicBlockRef block; /* its phis are the live-out values */
};

/* The outlined loop returns FIRST_EXIT + i for exit i; if that exit unwinds, the code is the first result. */
enum { FIRST_EXIT = LOOP_UNFINISHED + 1, FIXED_ARGUMENTS = 2, RESULTS_ALIGNMENT = 16 };

struct plan {
    LLVMValueRef function;
    struct flow *flow; /* these two hold until the function's loops have been outlined */
    struct loop *loop;
    LLVMBasicBlockRef preheader, header, latch;
    unsigned depth, line;
    bool is_dispatch;      /* see struct format_slot */
    bool is_tested_once;   /* before it starts, and not on its back edge */
    const char *fast_math; /* the flag that may have changed its results */

    value_list live;       /* the arguments: invariants, then the header's phis */
    value_list recomputed; /* invariants that the outlined loop makes for itself, stack objects included */
    value_list borrowed;   /* stack objects that are passed although their lifetime starts or ends inside */
    LIST(struct loop_exit) exits;
    LLVMValueRef landing_pad; /* one whose clauses hold for every unwinding exit; NULL if there is none */
    bool throws;
    size_t results_size;

    LLVMValueRef outlined, slot;
    LLVMValueRef offsets; /* of a direct-threaded interpreter's labels */
};
typedef LIST(struct plan) plan_list;

/* choose.c */
bool choose_entry(LLVMValueRef function, bool has_loops);
struct chooser *chooser_new(LLVMModuleRef module); /* before any loop is outlined */
void chooser_free(struct chooser *chooser);
void choose_loops(struct chooser *chooser, LLVMValueRef function, struct flow *flow, plan_list *plans);

/* interpreter.c */
/* Makes its computed goto head one loop, as a switch if it can. False if it has changed nothing. */
bool interpreter_unthread(LLVMValueRef function);
void interpreter_rethread(LLVMValueRef function); /* undoes that, where the switch has got no site */
bool interpreter_is_threaded(LLVMValueRef function);
bool interpreter_dispatches(LLVMBasicBlockRef header); /* it does nothing but choose among many cases */

/* direct.c */
LLVMValueRef
direct_jump(const struct plan *plan); /* NULL unless it is the dispatch of a direct-threaded interpreter */
void direct_finish_outline(struct plan *plan);
void direct_bypass_latch(const struct plan *plan); /* for the operations that go on with the next */

/* live_values.c */
bool plan_loop(struct plan *plan); /* false if the loop cannot be entered safely */
void plan_free(struct plan *plan);
bool plan_holds(const struct plan *plan, LLVMValueRef value); /* is it an instruction of the loop? */
LLVMValueRef
plan_first_effect(LLVMBasicBlockRef block); /* past phis, jumps and the unpacking of an exception */

/* Where the next value goes in `results`; `*end` starts at 0. */
size_t plan_place_result(size_t *end, LLVMValueRef value);
LLVMValueRef plan_result_address(LLVMBuilderRef builder, LLVMValueRef results, size_t *end,
                                 LLVMValueRef value);

/* outline.c */
LLVMValueRef outline_loop(const struct plan *plan, const char *name);
void outline_inherit_attributes(LLVMValueRef function,
                                LLVMValueRef from); /* those that say how to compile it */

/* osr_entry.c */
LLVMValueRef
osr_entry_add(const struct plan *plan); /* i32 (ptr results), which hold the live values at first */
LLVMValueRef osr_entry_load_slot(LLVMBuilderRef builder, const struct plan *plan);
void osr_entry_keep_strictness(const struct plan *plan, LLVMValueRef call);

/* sites.c */
void site_add_entry(LLVMValueRef function);
void site_prepare_unwinding_exits(const struct plan *plan, struct value_map *prepared);
void site_add_loop(struct plan *plan);
/* `branch` ends a new block, which becomes the latch. */
void site_divert_back_edge(LLVMBasicBlockRef latch, LLVMBasicBlockRef header, LLVMValueRef branch);

/* embed.c */
struct embedding;
struct embedding *embed_module(LLVMModuleRef module, const plan_list *plans, struct build build);
void embed_tables(struct embedding *embedding); /* once the plans have slots; frees the embedding */

static inline LLVMValueRef next_phi(LLVMValueRef phi)
{
    return LLVMIsAPHINode(LLVMGetNextInstruction(phi));
}

static inline LLVMValueRef first_after_phis(LLVMBasicBlockRef block)
{
    LLVMValueRef instruction = LLVMGetFirstInstruction(block);
    while (LLVMIsAPHINode(instruction))
        instruction = LLVMGetNextInstruction(instruction);
    return instruction;
}

static inline unsigned incoming_index(LLVMValueRef phi, LLVMBasicBlockRef from)
{
    unsigned index = 0;
    while (LLVMGetIncomingBlock(phi, index) != from)
        index++;
    return index;
}

static inline LLVMValueRef incoming_value(LLVMValueRef phi, LLVMBasicBlockRef from)
{
    return LLVMGetIncomingValue(phi, incoming_index(phi, from));
}

static inline void add_incoming(LLVMValueRef phi, LLVMValueRef value, LLVMBasicBlockRef from)
{
    LLVMAddIncoming(phi, &value, &from, 1);
}

static inline LLVMContextRef context_of(LLVMValueRef value)
{
    return LLVMGetTypeContext(LLVMTypeOf(value));
}

static inline bool has_attribute(LLVMValueRef function, const char *name)
{
    return LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, ir_attribute_kind(name));
}

static inline LLVMAttributeRef new_attribute(LLVMValueRef near, const char *name, uint64_t value)
{
    return LLVMCreateEnumAttribute(context_of(near), ir_attribute_kind(name), value);
}

static inline unsigned metadata_kind(LLVMValueRef near, const char *name)
{
    return LLVMGetMDKindIDInContext(context_of(near), name, strlen(name));
}

/* `absent` if the module has no such flag. */
static inline uint64_t module_flag(LLVMModuleRef module, const char *name, uint64_t absent)
{
    LLVMMetadataRef flag = LLVMGetModuleFlag(module, name, strlen(name));
    LLVMValueRef number = NULL;
    if (flag)
        LLVMGetMDNodeOperands(LLVMMetadataAsValue(LLVMGetModuleContext(module), flag), &number);
    return number ? LLVMConstIntGetZExtValue(number) : absent;
}

/* An available_externally body is another module's to emit. */
static inline bool is_emitted(LLVMValueRef global)
{
    return !LLVMIsDeclaration(global) && LLVMGetLinkage(global) != LLVMAvailableExternallyLinkage;
}

/* Saves opening the analyses of most small functions. */
static inline bool may_have_loops(LLVMValueRef function)
{
    return LLVMGetFirstBasicBlock(function) != LLVMGetLastBasicBlock(function);
}

static inline bool is_lifetime_marker(LLVMValueRef value)
{
    return ir_calls(value, "llvm.lifetime.");
}

/* Before LLVM 22, its size came first. */
static inline LLVMValueRef marked_object(LLVMValueRef marker)
{
    return LLVMGetOperand(marker, LLVMGetNumArgOperands(marker) - 1);
}

/* Narrow integers are widened by the caller, so that they read the same as whole registers. */
static inline bool is_narrow(LLVMValueRef value)
{
    return ir_kind(value) == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(LLVMTypeOf(value)) < 32;
}

static inline bool list_holds(const value_list *list, LLVMValueRef value)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == value)
            return true;
    return false;
}

/* For CUDA: launches.c for the host, and contraction.c for the device. */
void launches_redirect(LLVMModuleRef module);
/* Makes each sum that the back end would fuse a call of llvm.fma. False if the back end fails. */
bool contraction_spell_out(LLVMModuleRef module, LLVMTargetMachineRef machine, bool fuses_all);

/* embed.c: one zstd frame, for which `to` has room. Gives its size. */
size_t embed_compress(char *to, const void *from, size_t size);
