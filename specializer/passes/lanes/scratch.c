#include "specializer/passes/lanes/scratch.h"

#include "specializer/passes/lanes/spread.h"

static bool add_leaves(const struct nest *nest, LLVMValueRef value, LLVMValueRef *leaves, size_t *count,
                       struct value_map *visited)
{
    if (map_get(visited, value) != 0)
        return true;
    map_set(visited, value, 1);
    LLVMOpcode opcode = ir_opcode(value);
    if (nest_position(nest, value) == 0 || opcode == LLVMAlloca) {
        if (*count < MAX_LEAVES)
            leaves[*count] = value;
        return ++*count <= MAX_LEAVES;
    }
    bool known = opcode == LLVMPHI || opcode == LLVMSelect;
    for (int i = opcode == LLVMSelect; known && i < LLVMGetNumOperands(value); i++)
        known = add_leaves(nest, LLVMGetOperand(value, i), leaves, count, visited);
    return known;
}

size_t scratch_leaves(const struct nest *nest, LLVMValueRef base, LLVMValueRef leaves[MAX_LEAVES])
{
    struct value_map visited = {0};
    size_t count = 0;
    bool known = base && add_leaves(nest, base, leaves, &count, &visited);
    map_clear(&visited);
    return known ? count : 0;
}

static size_t list_bases(const struct nest *nest, const struct lane_access *access,
                         LLVMValueRef bases[MAX_LEAVES])
{
    size_t count = scratch_leaves(nest, access->base, bases);
    for (size_t i = 0; i < count; i++)
        if (!scev_of_pointer(nest->flow, bases[i], &bases[i]))
            return 0;
    return count;
}

static bool is_fresh(const struct nest *nest, LLVMValueRef base)
{
    if (ir_opcode(base) != LLVMAlloca)
        return false;
    bool is_fresh = nest_position(nest, base) > 0;
    FOR_USES (use, base) {
        LLVMValueRef user = LLVMGetUser(use);
        if (!ir_calls(user, "llvm.lifetime.start") || nest_position(nest, user) == 0)
            continue;
        is_fresh = true;
        FOR_LIST (access, nest->accesses)
            is_fresh &= access->base != base ||
                        (nest_position(nest, access->instruction) > nest_position(nest, user) &&
                         flow_dominates(nest->flow, LLVMGetInstructionParent(user),
                                        LLVMGetInstructionParent(access->instruction)));
        if (is_fresh)
            break;
    }
    return is_fresh;
}

/* A guess, which the first iteration checks: it is written first and read later, and always at the same
 * places. */
static bool looks_like_scratch(const struct nest *nest, LLVMValueRef base)
{
    bool is_written = false, is_read = false, is_array = ir_opcode(base) == LLVMAlloca;
    FOR_LIST (access, nest->accesses) {
        LLVMValueRef bases[MAX_LEAVES];
        for (size_t i = list_bases(nest, access, bases); i-- > 0;) {
            if (bases[i] != base)
                continue;
            bool copies = LLVMIsAMemIntrinsic(access->instruction);
            if (spread_follows(nest, access->offset, nest->loop) || (!is_written && !access->writes))
                return false;
            is_written = true;
            is_read |= !access->writes;
            is_array |= copies ||
                        flow_loop_of(nest->flow, LLVMGetInstructionParent(access->instruction)) != nest->loop;
        }
    }
    return is_read && is_array;
}

static bool is_in_scratch(const struct nest *nest, LLVMValueRef pointer, unsigned depth)
{
    LLVMValueRef base = NULL;
    if (ir_kind(pointer) != LLVMPointerTypeKind || !scev_of_pointer(nest->flow, pointer, &base))
        return false;
    bool is_in = false;
    FOR_LIST (scratch, nest->scratches)
        is_in |= scratch->base == base;
    for (int i = 0; depth && nest_position(nest, base) > 0 && i < source_count(base); i++)
        is_in = is_in || is_in_scratch(nest, LLVMGetOperand(base, i), depth - 1);
    return is_in;
}

bool scratch_find(struct nest *nest)
{
    struct value_map numbers = {0}; /* by base, from 1; negative for any other */
    bool is_clear = true;
    FOR_LIST (access, nest->accesses) {
        LLVMValueRef bases[MAX_LEAVES];
        size_t count = list_bases(nest, access, bases), inside = 0;
        for (size_t i = 0; i < count; i++) {
            if (map_get(&numbers, bases[i]) == 0) {
                bool fresh = is_fresh(nest, bases[i]),
                     is_scratch = nest->scratches.count < MAX_SCRATCHES &&
                                  (fresh || looks_like_scratch(nest, bases[i]));
                if (is_scratch)
                    LIST_ADD(nest->scratches, (struct scratch){bases[i], 0, fresh});
                map_set(&numbers, bases[i], is_scratch ? (double)nest->scratches.count : -1);
            }
            if (map_get(&numbers, bases[i]) > 0) {
                access->scratches |= 1U << ((unsigned)map_get(&numbers, bases[i]) - 1);
                inside++;
            }
        }
        is_clear &= !inside || inside == count;
    }
    map_clear(&numbers);
    /* A pointer that went through memory or an integer would reach the real array. */
    enum { DEPTH = 4 };
    FOR_LIST (access, nest->accesses)
        is_clear = is_clear && (access->scratches || !is_in_scratch(nest, access->pointer, DEPTH));
    FOR_NEST (instruction, nest->loop) {
        LLVMOpcode opcode = ir_opcode(instruction);
        bool is_listed = false;
        FOR_LIST (scratch, nest->scratches)
            is_listed |= scratch->base == instruction;
        if (opcode == LLVMAlloca)
            is_clear = is_clear && is_listed && nest_position(nest, LLVMGetOperand(instruction, 0)) == 0;
        else if (nest->scratches.count && (opcode == LLVMStore || opcode == LLVMPtrToInt))
            is_clear = is_clear && !is_in_scratch(nest, LLVMGetOperand(instruction, 0), DEPTH);
    }
    return is_clear || nest_refuse(nest, NULL, "a scratch array whose address is passed around");
}

static uint64_t alignment_of(const struct lane_access *access)
{
    if (is_plain_access(access->instruction))
        return LLVMGetAlignment(access->instruction);
    LLVMAttributeRef stated =
        LLVMGetCallSiteEnumAttribute(access->instruction, access->writes ? 1 : 2, ir_attribute_kind("align"));
    return stated ? LLVMGetEnumAttributeValue(stated) : 1;
}

bool scratch_check(struct nest *nest)
{
    FOR_LIST (access, nest->accesses)
        FOR_LIST (scratch, nest->scratches)
            if (access->scratches >> (scratch - nest->scratches.items) & 1 &&
                is_plain_access(access->instruction))
                scratch->element = LLVMConstIntGetZExtValue(access->size);
    FOR_LIST (access, nest->accesses)
        FOR_LIST (scratch, nest->scratches) {
            LLVMValueRef instruction = access->instruction;
            if (!(access->scratches >> (scratch - nest->scratches.items) & 1))
                continue;
            bool copies = !is_plain_access(instruction);
            uint64_t element = scratch->element;
            if (!element || element > sizeof(uint64_t) || element & (element - 1) ||
                alignment_of(access) < element ||
                (copies ? nest_varies(nest, access->size) || LLVMIsAMemMoveInst(instruction) ||
                              !scev_is_multiple(nest->flow, scev_of(nest->flow, access->size), element) ||
                              (LLVMIsAMemSetInst(instruction) && !LLVMIsNull(LLVMGetOperand(instruction, 1)))
                        : access->size != word(element)))
                return nest_refuse(nest, instruction, "a scratch array that is accessed in several sizes");
            /* Then every iteration touches it just as the first does, and the last leaves all that any has
             * written. */
            if (!scratch->is_fresh && (access->spread != SPREAD_UNIFORM || nest_is_masked(nest, instruction)))
                return nest_refuse(nest, instruction,
                                   "an array that all iterations write, each in its own way");
            nest->leaves_last |= !scratch->is_fresh;
        }
    return true;
}
