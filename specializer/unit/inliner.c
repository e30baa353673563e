#include "specializer/unit/inliner.h"

#include "specializer/passes/prepare/promises.h"
#include "specializer/unit/weights.h"

enum { MOST_DEPTH = 8, LONGEST_CIRCLE = 4 /* calls */ };

static const double MUCH_RECURSION = 0.3; /* of its calls */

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

/* How many calls of `target` one call of `member` leads to, before another call of `target` does. */
static double calls_led_to(struct yard *yard, const struct member *member, const struct member *target,
                           unsigned depth)
{
    static const double SLIGHT = 0.02;
    double sum = 0;
    FOR_BODY (call, member->body) {
        const struct member *callee = yard_called_member(yard, call);
        double each = callee ? call_number(call, CALLS_EACH) : 0;
        if (callee == target)
            sum += each;
        else if (callee && each > SLIGHT && depth > 1 && callee != member && callee->size <= MEDIUM_BODY)
            sum += each * calls_led_to(yard, callee, target, depth - 1);
    }
    return sum;
}

/* Of its code: the calls that were not inlined, and those that they lead to in a recursion. */
static double rate_of(const struct member *member)
{
    return member->outer_calls > 0
               ? member->outer_calls / MAX(1 - member->recursion, member->outer_calls / member->calls)
               : 0;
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
static size_t inline_level(struct yard *yard, const struct member *member, size_t room,
                           struct value_map *rounds)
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
    FOR_LIST (hot, calls) {
        /* Each further round of a recursion spares fewer calls. */
        double round = 1 + map_get(rounds, hot->callee);
        if (hot->merit < yard->work * INLINE_MERIT * round * round || added + hot->callee->size > room ||
            !inline_call(yard, member, *hot))
            continue;
        added += hot->callee->size;
        if (hot->callee->recursion >= MUCH_RECURSION)
            map_set(rounds, hot->callee, round);
    }
    free(calls.items);
    return added;
}

static size_t compile_member(struct yard *yard, struct member *member, size_t room)
{
    member->compiled = bridge_copy_function(member->body, NULL, 0);
    member->rate = rate_of(member);
    set_rates(member->compiled, member->rate);
    room = MIN(room - MIN(room, member->size), UNIT_GROWTH);
    size_t grown = 0;
    struct value_map rounds = {0};
    for (size_t depth = 0, added = 1; added && depth < MOST_DEPTH; depth++)
        grown += added = inline_level(yard, member, room - grown, &rounds);
    map_clear(&rounds);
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
        double part = rate_of(member) / member->calls;
        /* A caller of hot members matters more than its own work shows. */
        double merit = member->entry
                           ? 1 + member->share
                           : part * MAX(member->work / yard->work, member->share / 4) / (double)member->size;
        if (merit >= CODE_MERIT && merit > most)
            best = member, most = merit;
    }
    return best;
}

void inliner_run(struct yard *yard)
{
    size_t size = 0;
    FOR_LIST (member, yard->members)
        if (!(*member)->is_left_out)
            (*member)->recursion = calls_led_to(yard, *member, *member, LONGEST_CIRCLE);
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
