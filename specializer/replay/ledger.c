#include "specializer/replay/ledger.h"

#include "common/base/demangle.h"
#include "common/base/text.h"
#include "common/ir/signature.h"
#include "lifter/binary/marks.h"
#include "patcher/profilers.h"
#include "specializer/model/describe.h"
#include "specializer/replay/load.h"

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

const struct hot_rule *ledger_rule(const struct function *function, const struct ledger *ledger)
{
    return ledger->ignores_rule ? NULL : function_hot_rule(function);
}

bool rule_names(const struct hot_rule *rule, LLVMValueRef value)
{
    char *name = describe(value);
    bool named = false;
    FOR_LIST (wanted, rule->arguments) {
        char *rest;
        unsigned long position = strtoul(*wanted, &rest, 10);
        named |= *rest ? strcmp(*wanted, name) == 0
                       : position - 1 < LLVMCountParams(function_of(value)) &&
                             LLVMGetParam(function_of(value), position - 1) == value;
    }
    free(name);
    return named;
}

static bool is_key(const struct hot_rule *rule, LLVMValueRef argument)
{
    return is_word_sized(argument) && (!rule || !rule->arguments.count || rule_names(rule, argument));
}

/* What the function offers in the place of `wanted`. The caller frees it. */
static char *suggest_argument(LLVMValueRef function, const char *wanted)
{
    char *names = NULL, *positions = NULL, *suggestion = NULL;
    size_t names_size = 0, positions_size = 0;
    FILE *by_name = open_memstream(&names, &names_size),
         *by_position = open_memstream(&positions, &positions_size);
    for (unsigned i = 0; i < LLVMCountParams(function); i++) {
        LLVMValueRef argument = LLVMGetParam(function, i);
        if (!is_word_sized(argument))
            continue;
        char *name = describe(argument);
        (void)fprintf(by_position, ", %u", i + 1);
        if (bridge_variable(argument)) {
            (void)fprintf(by_name, "%s|", name);
            (void)fprintf(by_position, " (%s)", name);
        }
        free(name);
    }
    (void)fclose(by_name);
    (void)fclose(by_position);
    bool is_position = *wanted >= '0' && *wanted <= '9';
    char *nearest = nearest_word(wanted, names);
    if (!*positions)
        suggestion = format("it has none, so leave out 'on'");
    else if (*names && !is_position)
        suggestion = format("did you mean '%s'?", nearest);
    else
        suggestion =
            format("%sthose are at %s", is_position ? "" : "names need -g, and ", positions + strlen(", "));
    free(nearest);
    free(positions);
    free(names);
    return suggestion;
}

char *rule_mistake(const struct hot_rule *rule, const struct function *root, LLVMValueRef function)
{
    FOR_LIST (wanted, rule->arguments) {
        struct hot_rule one = {.arguments = {wanted, 1, 1}};
        bool found = false;
        for (unsigned index = 0; index < LLVMCountParams(function); index++)
            found |= is_key(&one, LLVMGetParam(function, index));
        if (found)
            continue;
        char *name = demangle(root->name), *suggestion = suggest_argument(function, *wanted);
        char *mistake =
            format("'%s' is none of the integer arguments of %.200s; %s", *wanted, name, suggestion);
        free(suggestion);
        free(name);
        return mistake;
    }
    return NULL;
}

void ledger_check_rule(const struct function *root, struct ledger *ledger, LLVMValueRef function, char *notes)
{
    const struct hot_rule *rule = ledger_rule(root, ledger);
    char *mistake = rule ? rule_mistake(rule, root, function) : NULL;
    if (mistake)
        root_note(root, notes, "autojit chose the values itself, as %s", mistake);
    ledger->ignores_rule |= mistake != NULL;
    free(mistake);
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

static LLVMValueRef build(const struct hot_rule *rule, uint64_t original, const struct harness *layout,
                          LLVMValueRef model, LLVMValueRef data)
{
    BUILDER(builder);
    LLVMValueRef ledger = add_function_like(builder, model, "autojit.note");
    LLVMValueRef key = emit_key(builder, rule, model, ledger), zero = word(0);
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
    emit_jump(builder, emit_address(original), NULL);
    return ledger;
}

bool ledger_open(struct closure *closure, const struct function *function, struct footing *footing,
                 struct refusal *why)
{
    LLVMValueRef model = closure_root(closure);
    struct ledger *ledger = &footing->ledger;
    struct harness layout;
    if (!harness_lay_out(closure_root(closure), &layout, why))
        return false;
    LLVMValueRef data =
        add_variable(closure_module(closure), DATA, FIELD(records) + SLOTS * layout.record_size);
    LLVMValueRef note = build(ledger_rule(function, ledger), footing->site.original, &layout, model, data);
    struct linked linked;
    if (!load_functions(closure, &note, 1, EFFORT_QUICK, NULL, &linked, why))
        return false;
    profilers_announce(&linked);
    ledger->data = linked_address(&linked, DATA);
    ledger->entry = linked_address(&linked, ir_name(note));
    return true;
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
static void add_calls(struct calls *calls, const struct ledger *ledger, struct call call)
{
    size_t record_size = calls->harness->record_size, size = FIELD(records) + SLOTS * record_size;
    struct ledger_data *data = allocate(1, size);
    bool faulted[SLOTS] = {0};
    app_read(ledger->data, data, size);
    for (size_t slot = 0; slot < SLOTS; slot++) {
        call.record = data->records + slot * record_size;
        faulted[slot] = data->keys[slot] && calls_touch(calls, &call) == RUN_FAULTED;
    }
    for (size_t slot = 0; slot < SLOTS; slot++) {
        call.record = data->records + slot * record_size;
        if (faulted[slot] && calls->can_run)
            app_write(ledger->data + FIELD(keys) + slot * sizeof(uint64_t), &(uint64_t){0}, sizeof(uint64_t));
        else if (data->keys[slot])
            LIST_ADD(calls->list, call);
    }
}

bool ledger_capture(struct calls *calls, struct ledger *ledger, struct capture how)
{
    struct hold waiter;
    struct counts counts = {0};
    struct snapshot *snapshot = NULL;
    calls->loop_budget = 1;
    how.neighbours = 0;
    bool was_called = !app_is_waiting() && calls_capture(calls, how);
    if (was_called) {
        snapshot = calls->list.items[calls->list.count - 1].snapshot;
    } else if (read_waiter(&waiter)) {
        calls->moments = 1;

        if ((snapshot = snapshot_open()))
            snapshot_attach(snapshot, &waiter);
        LIST_ADD(calls->snapshots, snapshot);
    }
    app_read(ledger->data, &counts, sizeof counts);
    ledger->calls_seen = counts.calls;
    if (!calls->moments)
        return false;
    ledger->sets_seen = counts.sets;
    add_calls(calls, ledger, (struct call){snapshot, NULL, calls->moments - 1, true});
    if (!was_called)
        calls_measure(calls);
    return calls->list.count > 0;
}

void ledger_catch_up(struct ledger *ledger)
{
    if (ledger->entry)
        app_read(ledger->data + FIELD(counts.calls), &ledger->calls_seen, sizeof(uint64_t));
}

bool ledger_has_news(const struct ledger *ledger)
{
    struct counts counts;
    return ledger->entry && app_read(ledger->data, &counts, sizeof counts) >= 0 &&
           counts.sets != ledger->sets_seen && ledger->sets_seen < MOST_SETS && !ledger->is_full &&
           (counts.calls != ledger->calls_seen || app_is_waiting());
}
