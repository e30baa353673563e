#include "specializer/passes/loops/unswitch.h"

#include "common/ir/slice.h"
#include "specializer/model/hints.h"
#include "specializer/passes/gate/nests.h"
#include "specializer/passes/loops/unroll.h"
#include "targets/x86_64/machine.h"

#define HINT_UNSWITCHED "autojit.unswitched"
enum { MOST_LOOPS = 4, MOST_CHOICES = 6, LARGEST_LOOP = 200, LARGEST_GROWTH = 1200 /* instructions */ };

static bool is_choice(struct loop *loop, LLVMValueRef branch)
{
    LLVMValueRef test =
        ir_opcode(branch) == LLVMBr ? branch_condition(LLVMGetInstructionParent(branch)) : NULL;
    return test && !LLVMIsConstant(test) &&
           !(LLVMIsAInstruction(test) && loop_holds(loop, LLVMGetInstructionParent(test)));
}

static bool deserves_copies(struct loop *loop)
{
    if (!loop_shape(loop).innermost || loop_hint(loop, HINT_UNSWITCHED) || loop_hint(loop, HINT_COLD) ||
        loop_hint(loop, HINT_MINOR) || loop_hint(loop, HINT_MEAN) < 2 || loop_size(loop) > LARGEST_LOOP)
        return false;
    unsigned choices = 0;
    bool varies = false;
    FOR_NEST (branch, loop)
        if (is_choice(loop, branch)) {
            choices++;
            varies |= chance_taken(branch, 0) > 0 && !is_never_taken(branch, 0) && !is_never_taken(branch, 1);
        }
    return varies && choices <= MOST_CHOICES;
}

/* LLVM's pass takes a whole function, so the loop gets one of its own. Returns the call to that. */
static LLVMValueRef outline_next(LLVMValueRef function)
{
    struct flow *flow = flow_open(function);
    LLVMValueRef call = NULL;
    FOR_LOOPS (loop, flow) {
        if (!deserves_copies(loop))
            continue;
        loop_set_hint(loop, HINT_UNSWITCHED, 1);
        /* The data decide, so a way that a few calls have not taken must not be ruled out by a guard. */
        FOR_NEST (branch, loop)
            if (is_choice(loop, branch) && (is_never_taken(branch, 0) || is_never_taken(branch, 1)))
                LLVMSetMetadata(branch, metadata_kind("prof"), NULL);
        if ((call = loop_outline(flow, loop)))
            break;
    }
    flow_close(flow);
    return call;
}

bool unswitch_choices(LLVMValueRef function)
{
    unsigned count = 0;
    for (LLVMValueRef call; count < MOST_LOOPS && (call = outline_next(function)); count++) {
        LLVMValueRef plain = ir_callee(call), copies = bridge_copy_function(plain, NULL, 0);
        run_passes(copies, "loop-mssa(simple-loop-unswitch<nontrivial>),simplifycfg");
        if (ir_size(copies) <= ir_size(plain) + LARGEST_GROWTH)
            LLVMSetOperand(call, LLVMGetNumOperands(call) - 1, copies);
        nest_inline(call);
        LLVMDeleteFunction(copies);
        LLVMDeleteFunction(plain);
    }
    return count;
}
