#include "specializer/passes/lanes/exits.h"

#include "common/protocol/channel.h"
#include "specializer/passes/lanes/group.h"
#include "specializer/passes/prepare/floats.h"
#include "targets/x86_64/machine.h"

#include <sys/mman.h>
#include <sys/syscall.h>

enum { MOST_PREMATURE_BYTES = 256 << 20 };

bool exits_can_end(struct nest *nest)
{
    bool can = nest->ends.count;
    FOR_LIST (step, nest->chain)
        can |= ir_opcode(*step) == LLVMBr;
    return can || nest_refuse(nest, NULL, "a length that is not known when it starts");
}

static bool is_harmless(struct nest *nest, LLVMValueRef instruction)
{
    LLVMBasicBlockRef block = LLVMGetInstructionParent(instruction);
    struct loop *loop = flow_loop_of(nest->flow, block);
    if (loop != nest->loop && block == loop_shape(loop).header && !scev_max_backedges(nest->flow, loop))
        return false;
    FOR_LIST (access, nest->accesses)
        if (access->instruction == instruction && !access->writes && !access->scratches &&
            (access->spread != SPREAD_UNIFORM || nest_is_masked(nest, instruction))) {
            access->is_premature = true;
            return access->is_bounded && nest->ends.count;
        }
    return is_division(instruction) ? bridge_is_speculatable(instruction)
                                    : !floats_errno_values(instruction) || nest_is_root(instruction);
}

bool exits_check(struct nest *nest)
{
    bool keeps_scratch = false;
    FOR_LIST (scratch, nest->scratches)
        keeps_scratch |= !scratch->is_fresh;
    FOR_LIST (block, nest->order) {
        LLVMValueRef branch = LLVMGetBasicBlockTerminator(*block);
        enum bail bail = (enum bail)map_get(&nest->bails, branch);
        if ((bail && keeps_scratch) ||
            (bail == BAIL_LATE && (!nest_in_head(nest, branch) || dependence_follows_effect(nest, branch))))
            return nest_refuse(nest, branch, "a way out that comes after a store");
        FOR_NEST (instruction, nest->loop) {
            bool is_ahead = bail == BAIL_LATE && nest_position(nest, instruction) > 0 &&
                            nest_precedes(nest, instruction, branch);
            FOR_LIST (step, nest->chain)
                is_ahead |= bail == BAIL_LATE && *step == instruction;
            if (is_ahead && !is_harmless(nest, instruction))
                return nest_refuse(nest, instruction, "a way out that comes after what could fault");
        }
    }
    return true;
}

void exits_require_readable(LLVMBuilderRef builder, const struct nest *nest, LLVMBasicBlockRef give_up)
{
    const struct group group = {.builder = builder, .function = function_of(nest->place), .give_up = give_up};
    FOR_LIST (access, nest->accesses) {
        bool is_first = access->is_premature;
        for (const struct lane_access *other = nest->accesses.items; other < access; other++)
            is_first &= !other->is_premature || other->base != access->base;
        if (!is_first)
            continue;
        struct span span;
        LLVMValueRef is_valid = dependence_emit_premature(builder, nest, access->base, &span);
        if (!is_valid) {
            mask_give_up_if(&group, LLVMConstAllOnes(bit_type));
            return;
        }
        LLVMValueRef start = LLVMBuildAnd(builder, span.low, word(-PAGE), ""),
                     size = LLVMBuildFreeze(builder, LLVMBuildSub(builder, span.high, start, ""), "");
        mask_give_up_if(&group, LLVMBuildNot(builder, is_valid, ""));
        mask_give_up_if(&group, LLVMBuildICmp(builder, LLVMIntUGT, size, word(MOST_PREMATURE_BYTES), ""));
        mask_give_up_if(
            &group, LLVMBuildIsNotNull(
                        builder, emit_clone_word(builder, offsetof(struct clone_words, is_filtered)), ""));
        LLVMValueRef error = machine_emit_system_call(
            builder, VALUES(word(SYS_madvise), start, size, word(MADV_POPULATE_READ)));
        mask_give_up_if(&group, LLVMBuildIsNotNull(builder, error, ""));
    }
}
