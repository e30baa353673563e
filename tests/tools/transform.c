/* transform FILE STEP...: takes each function of an IR file through the specializer's steps, and prints it.
   A step that is not in the table is a pipeline of LLVM passes. After a last step `whole`, it prints the
   module.

   Facts are written into the IR as `KIND NUMBER [in-place]`: in an argument's attribute "fact", or in an
   instruction's metadata !fact. A table's number is its length; entry i, at byte 4 * i, holds 10 + i. */
#include "common/ir/signature.h"
#include "specializer/model/root.h"
#include "specializer/passes/gate/gate.h"
#include "specializer/passes/gate/guards.h"
#include "specializer/passes/gate/hoist.h"
#include "specializer/passes/gate/nests.h"
#include "specializer/passes/gate/widen.h"
#include "specializer/passes/loops/edges.h"
#include "specializer/passes/loops/joins.h"
#include "specializer/passes/optimize.h"
#include "specializer/passes/prepare/devectorize.h"
#include "specializer/passes/prepare/floats.h"
#include "specializer/passes/prepare/rejoin.h"
#include "specializer/passes/superblocks.h"
#include "targets/x86_64/machine.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/IRReader.h>
#include <stdio.h>
#include <stdlib.h>

static char *current_name;

static void add_fact(struct plan_case *facts, LLVMValueRef value, const char *text)
{
    static const char *const kinds[] = {[FACT_CONSTANT] = "constant ",
                                        [FACT_TABLE] = "table ",
                                        [FACT_POWER_OF_TWO] = "power-of-two ",
                                        [FACT_BITS] = "bits "};
    struct fact fact = {.major = true, .point.value = value};
    while (strncmp(text, kinds[fact.kind], strlen(kinds[fact.kind])) != 0)
        if (++fact.kind == COUNT_OF(kinds))
            abort();
    fact.placement = strstr(text, "in-place") ? IN_PLACE : AT_ENTRY;
    uint64_t number = strtoll(strchr(text, ' '), NULL, 0);
    if (fact.kind == FACT_TABLE) {
        fact.point.base = bridge_origin(LLVMGetOperand(value, 0));
        for (uint64_t i = 0; i < number; i++)
            observe(&fact.seen, 10 + i, (int64_t)(4 * i));
    } else {
        observe(&fact.seen, number, 0);
    }
    LIST_ADD(facts->facts, fact);
}

static struct plan_case read_facts(LLVMValueRef function)
{
    struct plan_case facts = {0};
    unsigned length;
    for (unsigned i = 0; i < LLVMCountParams(function); i++) {
        LLVMAttributeRef fact = LLVMGetStringAttributeAtIndex(function, i + 1, "fact", strlen("fact"));
        if (fact)
            add_fact(&facts, LLVMGetParam(function, i), LLVMGetStringAttributeValue(fact, &length));
        LLVMRemoveStringAttributeAtIndex(function, i + 1, "fact", strlen("fact"));
    }
    FOR_BODY (instruction, function) {
        LLVMValueRef fact = LLVMGetMetadata(instruction, metadata_kind("fact"));
        if (!fact)
            continue;
        const char *text = LLVMGetMDString(LLVMGetOperand(fact, 0), &length);
        add_fact(&facts, instruction, format("%.*s", (int)length, text));
        LLVMSetMetadata(instruction, metadata_kind("fact"), NULL);
    }
    return facts;
}

/* As a clone's case is built, up to its optimization. A miss traps. */
static LLVMValueRef specialize(LLVMValueRef function)
{
    BUILDER(builder);
    struct plan_case facts = read_facts(function);
    struct hoisting how = {.may_check_overlap = true};
    LLVMValueRef copy = NULL;
    do {
        if (copy)
            LLVMDeleteFunction(copy);
        copy = guards_apply(function, &facts);
        optimize_fold(copy, (struct variant){0});
    } while (!hoist_guards(&copy, &facts, &how));
    LLVMBasicBlockRef miss = emit_block(builder, copy);
    ir_rename(LLVMBasicBlockAsValue(miss), "miss");
    emit_intrinsic(builder, "llvm.trap", NULL, NULL, 0);
    LLVMBuildUnreachable(builder);
    gate_lower(builder, copy, miss);
    run_passes(copy, "instsimplify,dce");
    return copy;
}

static LLVMValueRef pass_on(LLVMValueRef function)
{
    BUILDER(builder);
    LLVMValueRef stand_in = add_function_like(builder, function, "");
    emit_jump(builder, emit_address(PAGE), NULL);
    return stand_in;
}

static LLVMValueRef add_nest_gates(LLVMValueRef function)
{
    gate_nests(function, &(struct oracle){.facts = &(struct plan_case){0}});
    return function;
}

static void fold(LLVMValueRef function)
{
    optimize_fold(function, (struct variant){0});
}

/* As if a profile had found every loop long. */
static void split(LLVMValueRef function)
{
    hint_every_loop(function, HINT_TRIPS, 1000);
    restore_casts(function);
    puts(split_edges(function) ? "; split" : "; whole");
}

/* As if a profile had found every loop long, but of varying length. It prints the notes for the report. */
static LLVMValueRef finish(LLVMValueRef function, unsigned lanes)
{
    static struct reach reach;
    char notes[GUARD_TEXT_SIZE] = "", *rest = notes;
    struct finishing how = {.variant.settings[KNOB_LANES] = lanes, .reach = &reach, .loops = notes};
    reach.checkpoints.count = 0;
    machine_retarget(function, variant_vector_bits(how.variant));
    run_passes(function, "loop-simplify");
    hint_every_loop(function, HINT_TRIPS, 100);
    hint_every_loop(function, HINT_MEAN, lanes == LANES_NONE ? 100 : 90);
    struct flow *flow = flow_open(function);
    FOR_LOOPS (loop, flow)
        loop_set_hint(loop, HINT_LINE, loop_shape(loop).depth);
    flow_close(flow);
    function = optimize_finish(function, &how);
    for (const char *note; (note = strsep(&rest, "\n")) && *note;)
        printf("; %s, depth %c: %s\n", current_name, *note, strchr(note, '\t') + 1);
    return function;
}

static LLVMValueRef finish_in_lanes(LLVMValueRef function)
{
    return finish(function, LANES_FORCED);
}

static LLVMValueRef finish_jammed(LLVMValueRef function)
{
    return finish(function, LANES_JAMMED);
}

static LLVMValueRef finish_without_lanes(LLVMValueRef function)
{
    return finish(function, LANES_NONE);
}

static void join(LLVMValueRef function)
{
    join_stores(function);
}

static void form_superblocks(LLVMValueRef function)
{
    superblocks_form(function, 0.01);
}

static const struct {
    const char *name;
    LLVMValueRef (*replace)(LLVMValueRef);
    void (*change)(LLVMValueRef);
} steps[] = {
    {"specialize", specialize, NULL},
    {"pass-on", pass_on, NULL},
    {"nests", add_nest_gates, NULL},
    {"fold", NULL, fold},
    {"seal", NULL, floats_seal},
    {"fix-rounding", NULL, floats_fix_rounding},
    {"unseal", NULL, floats_unseal},
    {"devectorize", NULL, devectorize},
    {"rejoin", NULL, rejoin_integers},
    {"edges", NULL, split},
    {"join", NULL, join},
    {"casts", NULL, restore_casts},
    {"lanes", finish_in_lanes, NULL},
    {"jam", finish_jammed, NULL},
    {"superblocks", NULL, form_superblocks},
    {"no-lanes", finish_without_lanes, NULL},
};

static LLVMValueRef take_step(LLVMValueRef function, const char *name)
{
    size_t at = 0;
    while (at < COUNT_OF(steps) && strcmp(steps[at].name, name) != 0)
        at++;
    if (at == COUNT_OF(steps))
        run_passes(function, name);
    else if (steps[at].change)
        steps[at].change(function);
    else
        return steps[at].replace(function);
    return function;
}

int main(int argc, char **argv)
{
    LLVMMemoryBufferRef text;
    LLVMModuleRef module;
    char *message = "usage: transform FILE STEP...";
    if (argc < 3 || LLVMCreateMemoryBufferWithContentsOfFile(argv[1], &text, &message) ||
        LLVMParseIRInContext2(LLVMContextCreate(), text, &module, &message)) {
        (void)fprintf(stderr, "%s\n", message);
        return 2;
    }
    log_enable(-1);
    LLVMSetTarget(module, "x86_64-pc-linux-gnu");
    LLVMSetDataLayout(module, "e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128");
    machine_start(module, false);

    LIST(LLVMValueRef) functions = {0};
    FOR_FUNCTIONS (function, module)
        if (!LLVMIsDeclaration(function))
            LIST_ADD(functions, function);
    bool whole = strcmp(argv[argc - 1], "whole") == 0;
    FOR_LIST (function, functions) {
        current_name = format("%s", ir_name(*function));
        ir_rename(*function, "");
        for (int i = 2; i < argc - whole; i++)
            *function = take_step(*function, argv[i]);
        ir_rename(*function, current_name);
        LLVMVerifyFunction(*function, LLVMAbortProcessAction);
        if (!whole)
            puts(LLVMPrintValueToString(*function));
        free(current_name);
    }
    if (whole)
        puts(LLVMPrintModuleToString(module));
    free(functions.items);
    return 0;
}
