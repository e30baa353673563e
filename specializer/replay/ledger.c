#include "specializer/replay/ledger.h"

#include "common/ir/signature.h"
#include "lifter/binary/marks.h"
#include "specializer/codegen/compile.h"
#include "specializer/profile/planner.h"

#include <stdlib.h>

#define DATA "autojit.ledger"
#define FIELD(field) offsetof(struct ledger_data, field)

/* MOST_SETS ends the recompiling for values that never come back. */
enum { SLOT_BITS = 8, SLOTS = 1 << SLOT_BITS, MOST_STEPS = 16, MOST_SETS = 4 * MAX_LISTED_CASES };

struct counts {
    uint64_t calls, sets;
};

/* In the application: a hash table with linear probing. Threads race in it, which at worst loses a call or
   mixes two; a record only ever runs in a snapshot. */
struct ledger_data {
    struct counts counts;
    uint64_t keys[SLOTS]; /* 0 while free */
    uint8_t records[];
};

const struct hot_rule *ledger_rule(const struct root *root)
{
    return root->ledger.ignores_rule ? NULL : function_hot_rule(root->function);
}

static bool is_key(const struct hot_rule *rule, LLVMValueRef argument)
{
    return is_word_sized(argument) && (!rule || !rule->arguments.count || rule_names(rule, argument));
}

static void check_arguments(struct root *root, LLVMValueRef function)
{
    const struct hot_rule *rule = ledger_rule(root);
    for (size_t i = 0; rule && i < rule->arguments.count; i++) {
        struct hot_rule one = {.arguments = {&rule->arguments.items[i], 1, 1}};
        bool found = false;
        for (unsigned index = 0; index < LLVMCountParams(function); index++)
            found |= is_key(&one, LLVMGetParam(function, index));
        if (!found)
            root_note(root, "'%s' is none of its integer arguments (names need -g), so autojit chooses",
                      rule->arguments.items[i]);
        root->ledger.ignores_rule |= !found;
    }
}

static LLVMValueRef emit_key(LLVMBuilderRef builder, const struct hot_rule *rule, LLVMValueRef model,
                             LLVMValueRef ledger)
{
    LLVMValueRef key = word(1);
    for (unsigned i = 0; i < LLVMCountParams(model); i++)
        if (is_key(rule, LLVMGetParam(model, i)))
            key = LLVMBuildAdd(builder, LLVMBuildMul(builder, key, word(0xd1342543de82ef95), ""),
                               emit_word(builder, LLVMGetParam(ledger, i)), "");
    return LLVMBuildSelect(builder, emit_equal(builder, key, word(0)), word(1), key, "");
}

static LLVMValueRef build(const struct root *root, const struct harness *layout, LLVMValueRef model,
                          LLVMValueRef data)
{
    BUILDER(builder);
    LLVMValueRef ledger = add_function_like(builder, model, "autojit.note");
    LLVMValueRef key = emit_key(builder, ledger_rule(root), model, ledger), zero = word(0);
    LLVMValueRef home = emit_hash(builder, key, HASH_MULTIPLIER, SLOT_BITS);
    emit_add_to(builder, data, FIELD(counts.calls), word(1));
    LLVMBasicBlockRef entry = LLVMGetInsertBlock(builder);
    LLVMBasicBlockRef search = LLVMAppendBasicBlockInContext(context, ledger, "");
    LLVMBuildBr(builder, search);

    LLVMPositionBuilderAtEnd(builder, search);
    LLVMValueRef step = LLVMBuildPhi(builder, word_type, ""), next = LLVMBuildAdd(builder, step, word(1), "");
    LLVMAddIncoming(step, (LLVMValueRef[]){zero, next}, (LLVMBasicBlockRef[]){entry, search}, 2);
    LLVMValueRef slot = LLVMBuildAnd(builder, LLVMBuildAdd(builder, home, step, ""), word(SLOTS - 1), "");
    LLVMValueRef place = emit_offset(builder, data, LLVMBuildMul(builder, slot, word(sizeof(uint64_t)), ""));
    LLVMValueRef held = emit_load(builder, word_type, place, FIELD(keys)),
                 is_free = emit_equal(builder, held, zero);
    LLVMValueRef stops =
        LLVMBuildOr(builder, LLVMBuildOr(builder, is_free, emit_equal(builder, held, key), ""),
                    emit_equal(builder, next, word(MOST_STEPS)), "");
    LLVMBasicBlockRef found = LLVMAppendBasicBlockInContext(context, ledger, "");
    LLVMBuildCondBr(builder, stops, found, search);

    LLVMPositionBuilderAtEnd(builder, found);
    harness_emit_record(builder, layout, ledger,
                        emit_offset(builder, emit_offset(builder, data, word(FIELD(records))),
                                    LLVMBuildMul(builder, slot, word(layout->record_size), "")));
    emit_store(builder, key, place, FIELD(keys));
    emit_add_to(builder, data, FIELD(counts.sets), emit_word(builder, is_free));
    emit_jump(builder, emit_address(root->site.original), NULL);
    return ledger;
}

bool ledger_open(struct closure *closure, struct root *root, struct refusal *why)
{
    LLVMValueRef model = closure_root(closure);
    struct harness layout;
    if (!site_open_entry(&root->site, root->function->code, image_fd(root->function->image), why) ||
        !harness_lay_out(closure, &layout, why))
        return false;
    check_arguments(root, model);
    LLVMValueRef data =
        add_variable(closure_module(closure), DATA, FIELD(records) + SLOTS * layout.record_size);
    LLVMValueRef ledger = build(root, &layout, model, data);
    struct linked linked;
    if (!compile_and_link(closure, &ledger, 1, EFFORT_QUICK, NULL, &linked, why))
        return false;
    root->ledger.data = linked_address(&linked, DATA);
    root->ledger.entry = linked_address(&linked, ir_name(ledger));
    return site_settle(&root->site, root->ledger.entry) >= 0 || refuse(why, REASON_NO_PATCHING, "%s", "");
}

static bool read_waiter(struct hold *waiter)
{
    return app_read(app_facts()->waiter, waiter, sizeof *waiter) >= 0 && waiter->state == HOLD_HELD;
}

bool app_is_waiting(void)
{
    return read_waiter(&(struct hold){0});
}

/* A call whose memory has gone since is forgotten, so that its values count as new when they come again. */
static void add_calls(struct calls *calls, const struct root *root, struct call call)
{
    size_t record_size = calls->harness->record_size, size = FIELD(records) + SLOTS * record_size;
    struct ledger_data *data = allocate(1, size);
    bool faulted[SLOTS] = {0};
    app_read(root->ledger.data, data, size);
    for (size_t slot = 0; slot < SLOTS; slot++) {
        call.record = data->records + slot * record_size;
        faulted[slot] = data->keys[slot] && calls_touch(calls, &call) == RUN_FAULTED;
    }
    for (size_t slot = 0; slot < SLOTS; slot++) {
        call.record = data->records + slot * record_size;
        if (faulted[slot] && calls->can_run)
            app_write(root->ledger.data + FIELD(keys) + slot * sizeof(uint64_t), &(uint64_t){0},
                      sizeof(uint64_t));
        else if (data->keys[slot])
            LIST_ADD(calls->list, call);
    }
}

bool ledger_capture(struct calls *calls, struct root *root, struct capture how)
{
    struct hold waiter;
    struct counts counts = {0};
    struct snapshot *snapshot = NULL;
    calls->loop_budget = 1;
    how.neighbours = 0;
    bool was_called = !app_is_waiting() && calls_capture(calls, &root->site, how);
    if (was_called) {
        snapshot = calls->list.items[calls->list.count - 1].snapshot;
    } else if (read_waiter(&waiter)) {
        calls->moments = 1;
        calls->typical_ns = 0;
        if ((snapshot = snapshot_open()))
            snapshot_attach(snapshot, &waiter);
    }
    app_read(root->ledger.data, &counts, sizeof counts);
    root->ledger.calls_seen = counts.calls;
    if (!calls->moments)
        return false;
    root->ledger.sets_seen = counts.sets;
    add_calls(calls, root, (struct call){snapshot, NULL, calls->moments - 1, true});
    if (!was_called)
        calls_measure(calls);
    return calls->list.count > 0;
}

void ledger_catch_up(struct root *root)
{
    if (root->ledger.entry)
        app_read(root->ledger.data + FIELD(counts.calls), &root->ledger.calls_seen, sizeof(uint64_t));
}

/* Each clone takes over all the cases of the one before, so the report loses little. */
static void make_room(struct root *root)
{
    for (unsigned i = 0; root->clone_count == MAX_CLONES && i < MAX_CLONES; i++)
        if (root->clones[i].withdrawn_at_ns)
            memmove(root->clones + i, root->clones + i + 1, (--root->clone_count - i) * sizeof *root->clones);
}

void ledger_review(struct root *root)
{
    struct ledger *ledger = &root->ledger;
    struct counts counts;
    if (!ledger->entry || root->task == TASK_SPECIALIZE || app_read(ledger->data, &counts, sizeof counts) < 0)
        return;
    bool has_news = counts.sets != ledger->sets_seen && ledger->sets_seen < MOST_SETS && !ledger->is_full;
    if (has_news && (counts.calls != ledger->calls_seen || app_is_waiting())) {
        /* New values are what the author announced, and no drift. */
        root->probes = 0;
        root->history = (struct history){0};
        root->task = TASK_SPECIALIZE;
        make_room(root);
    } else if (root->task == TASK_TUNE && app_is_waiting()) {
        /* Its trials would fall into the benchmark's measurement. */
        root->task = TASK_NONE;
    }
}
