#include "specializer/unit/inliner.h"

#include "specializer/passes/prepare/promises.h"
#include "specializer/unit/weights.h"

enum { MOST_DEPTH = 8 };

struct hot_call {
    LLVMValueRef call;
    struct member *callee;
    double rate, merit;
};

static void set_rates(LLVMValueRef body, double rate)
{
    FOR_BODY (call, body)
        if (ir_is_call(call) && call_number(call, CALLS_EACH) > 0)
            call_set_number(call, CALLS_RATE, rate * call_number(call, CALLS_EACH));
}

static LLVMValueRef inlinable(struct member *member)
{
    if (!member->inlinable && member->may_inline) {
        member->inlinable = bridge_copy_function(member->body, NULL, 0);
        promises_weaken(member->inlinable, false);
    }
    return member->inlinable;
}

static bool inline_call(struct yard *yard, const struct member *caller, struct hot_call hot)
{
    LLVMValueRef body = inlinable(hot.callee), callee = ir_callee(hot.call);
    if (!body || !tree_can_share_target(caller->compiled, body))
        return false;
    set_rates(body, hot.rate);
    unsigned operand = LLVMGetNumOperands(hot.call) - 1;
    LLVMSetOperand(hot.call, operand, body);
    if (!bridge_inline(hot.call)) {
        LLVMSetOperand(hot.call, operand, callee);
        return false;
    }
    add_line(yard->unit->parts[caller->index].inlined, NOTE_TEXT_SIZE, hot.callee->function->name);
    return true;
}

static int by_merit(const void *left, const void *right)
{
    double a = ((const struct hot_call *)left)->merit, b = ((const struct hot_call *)right)->merit;
    return (a < b) - (a > b);
}

/* Inlines one more level of calls. Returns the instructions that this adds. */
static size_t inline_level(struct yard *yard, const struct member *member, size_t room)
{
    LIST(struct hot_call) calls = {0};
    FOR_BODY (call, member->compiled) {
        struct member *callee = yard_called_member(yard, call);
        if (!callee || callee->size > LARGE_BODY)
            continue;
        double rate = call_number(call, CALLS_RATE);
        if (rate > 0 && rate >= yard->work * INLINE_MERIT * (double)callee->size)
            LIST_ADD(calls, (struct hot_call){call, callee, rate, rate / (double)callee->size});
    }
    if (calls.count)
        qsort(calls.items, calls.count, sizeof *calls.items, by_merit);
    size_t added = 0;
    FOR_LIST (hot, calls)
        if (added + hot->callee->size <= room && inline_call(yard, member, *hot))
            added += hot->callee->size;
    free(calls.items);
    return added;
}

static size_t compile_member(struct yard *yard, struct member *member, size_t room)
{
    member->compiled = bridge_copy_function(member->body, NULL, 0);
    set_rates(member->compiled, MIN(member->outer_calls, member->calls));
    room = MIN(room - MIN(room, member->size), UNIT_GROWTH);
    size_t grown = 0;
    for (size_t depth = 0, added = 1; added && depth < MOST_DEPTH; depth++)
        grown += added = inline_level(yard, member, room - grown);
    FOR_BODY (call, member->compiled) {
        struct member *callee = yard_called_member(yard, call);
        if (callee)
            callee->outer_calls += call_number(call, CALLS_RATE);
    }
    return member->size + grown;
}

/* Of the calls that are left, by the work that they do for the size of their code. */
static struct member *most_wanted(const struct yard *yard)
{
    struct member *best = NULL;
    double most = 0;
    FOR_LIST (each, yard->members) {
        struct member *member = *each;
        if (member->compiled || member->is_left_out)
            continue;
        double work = member->work * MIN(member->outer_calls / member->calls, 1);
        /* A caller of hot members matters more than its own work shows. */
        double merit = member->entry
                           ? 1 + member->share
                           : MAX(work / yard->work, member->share * member->outer_calls / member->calls / 4) /
                                 (double)member->size;
        if (merit >= CODE_MERIT && merit > most)
            best = member, most = merit;
    }
    return best;
}

void inliner_run(struct yard *yard)
{
    size_t size = 0;
    FOR_LIST (entry, yard->entries)
        (*entry)->member->outer_calls = (*entry)->member->calls;
    for (struct member *member; (member = most_wanted(yard)) && (member->entry || size < UNIT_LIMIT);)
        size += compile_member(yard, member, UNIT_LIMIT - MIN(size, UNIT_LIMIT));
    FOR_LIST (member, yard->members) {
        if (!(*member)->compiled)
            continue;
        FOR_BODY (call, (*member)->compiled) {
            const struct member *callee = yard_called_member(yard, call);
            if (!ir_is_call(call))
                continue;
            call_set_number(call, CALLS_EACH, 0);
            call_set_number(call, CALLS_RATE, 0);
            if (callee && callee->compiled)
                LLVMSetOperand(call, LLVMGetNumOperands(call) - 1, callee->compiled);
        }
    }
}
