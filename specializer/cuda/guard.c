#include "specializer/cuda/guard.h"

#include "common/ir/slice.h"
#include "specializer/cuda/lift.h"
#include "specializer/replay/ledger.h"

#include <inttypes.h>

enum { PARAMETERS_AT = offsetof(struct launch, parameters), VECTOR_ALIGNMENT = 16 };

/* An integer or a pointer among the parameters. */
struct field {
    LLVMValueRef value, argument;
    size_t at, size; /* in a struct launch */
};
typedef LIST(struct field) field_list;

static uint64_t read_field(const struct launch *launch, struct field field)
{
    uint64_t value = 0;
    memcpy(&value, (const uint8_t *)launch + field.at, field.size);
    return value;
}

static void add_bits(struct launch *launch, struct field field, uint64_t bits)
{
    bits |= read_field(launch, field);
    memcpy((uint8_t *)launch + field.at, &bits, field.size);
}

static bool is_pointer(LLVMValueRef value)
{
    return ir_kind(value) == LLVMPointerTypeKind;
}

static field_list find_fields(const struct kernel_head *head, LLVMValueRef function)
{
    field_list fields = {0};
    struct value_map constant = {0};
    for (unsigned i = 0; i < MIN(LLVMCountParams(function), head->parameter_count); i++) {
        LLVMValueRef argument = LLVMGetParam(function, i);
        if (passed_type(argument))
            map_set(&constant, argument, is_only_read(argument));
        else if (LLVMGetFirstUse(argument) && (is_word_sized(argument) || is_pointer(argument)))
            LIST_ADD(fields,
                     (struct field){argument, argument, PARAMETERS_AT + head->offsets[i], head->sizes[i]});
    }
    FOR_BODY (load, function) {
        int64_t offset = 0;
        LLVMValueRef base = ir_opcode(load) == LLVMLoad && (is_word_sized(load) || is_pointer(load))
                                ? bridge_strip_offset(load, access_pointer(load), &offset)
                                : NULL;
        if (base && map_get(&constant, base) != 0 && offset >= 0 && LLVMGetFirstUse(load) &&
            offset + access_size(load) <= head->sizes[argument_index(base)])
            LIST_ADD(fields,
                     (struct field){load, base, PARAMETERS_AT + head->offsets[argument_index(base)] + offset,
                                    access_size(load)});
    }
    map_clear(&constant);
    return fields;
}

/* What the bounds of loops and the divisors are computed from. */
static void find_shaping(LLVMValueRef kernel, struct value_map *shaping)
{
    struct flow *flow = flow_open(kernel);
    FOR_BLOCKS (block, kernel) {
        if (exit_condition(flow, block))
            slice_add(shaping, exit_condition(flow, block), true);
        FOR_INSTRUCTIONS (instruction, block)
            if (is_division(instruction))
                slice_add(shaping, LLVMGetOperand(instruction, 1), true);
    }
    flow_close(flow);
}

size_t launches_missed(const struct kernel_record *record, const struct launch *missed[RECENT_LAUNCHES])
{
    size_t count = 0;
    for (const struct launch *launch = record->recent; launch < record->recent + RECENT_LAUNCHES; launch++) {
        bool is_missed = launch->block[0];
        for (size_t i = 0; i < record->head.case_count; i++)
            is_missed &= !launch_passes(launch, &record->cases[i].plan.guard, COUNT_OF(launch->words));
        if (is_missed)
            missed[count++] = launch;
    }
    return count;
}

static bool has_few_values(struct field field, const struct launch **launches, size_t count)
{
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        size_t first = 0;
        while (read_field(launches[first], field) != read_field(launches[i], field))
            first++;
        distinct += first == i;
    }
    return distinct <= MIN(MAX_KERNEL_CASES, MAX(count / 2, 1));
}

static bool are_alike(const struct launch *first, const struct launch *second, const struct launch *mask)
{
    for (size_t i = 0; i < COUNT_OF(mask->words); i++)
        if ((first->words[i] ^ second->words[i]) & mask->words[i])
            return false;
    return true;
}

static const struct launch *commonest(const struct launch **launches, size_t count, const struct launch *kind)
{
    size_t best = 0, most = 0;
    for (size_t i = 0; i < count; i++) {
        size_t alike = 0;
        for (size_t j = 0; j < count; j++)
            alike += are_alike(launches[i], launches[j], kind);
        if (alike > most)
            most = alike, best = i;
    }
    return launches[best];
}

bool facts_choose(struct launch_facts *facts, LLVMValueRef kernel, const struct kernel_record *record,
                  const struct hot_rule *rule, size_t least)
{
    const struct launch *launches[RECENT_LAUNCHES];
    size_t count = launches_missed(record, launches);
    if (count < MAX(least, 1))
        return false;
    struct launch kind = {0}; /* a mask of what tells one case from another */
    memset(&kind, 0xff, PARAMETERS_AT);
    struct value_map shaping = {0};
    find_shaping(kernel, &shaping);
    field_list fields = find_fields(&record->head, kernel);
    FOR_LIST (field, fields) {
        bool matters = rule && rule->arguments.count ? rule_names(rule, field->argument)
                                                     : map_get(&shaping, field->value) != 0;
        if (matters && !is_pointer(field->value) && has_few_values(*field, launches, count))
            add_bits(&kind, *field, UINT64_MAX);
    }
    free(fields.items);
    map_clear(&shaping);

    *facts = (struct launch_facts){.head = &record->head, .model = commonest(launches, count, &kind)};
    for (size_t word = 0; word < COUNT_OF(kind.words); word++) {
        uint64_t changing = 0, model = facts->model->words[word];
        for (size_t i = 0; i < count; i++)
            changing |= are_alike(launches[i], facts->model, &kind) ? launches[i]->words[word] ^ model : 0;
        /* What has failed the guard of a case of this same kind would soon fail this one's. */
        for (const struct kernel_case *old = record->cases; old < record->cases + record->head.case_count;
             old++) {
            const struct launch_guard *guard = &old->plan.guard;
            struct launch shared_kind = kind;
            for (size_t i = 0; i < COUNT_OF(kind.words); i++)
                shared_kind.words[i] &= guard->mask.words[i];
            if (are_alike(&guard->value, facts->model, &shared_kind))
                changing |= (guard->value.words[word] ^ model) & guard->mask.words[word];
        }
        facts->steady.words[word] = ~changing;
    }
    return true;
}

static void add_guard(struct launch_facts *facts, struct field field, uint64_t bits, char *text)
{
    add_bits(&facts->guard.mask, field, bits);
    add_bits(&facts->guard.value, field, read_field(facts->model, field) & bits);
    if (text)
        add_line(facts->text, sizeof facts->text, text);
    free(text);
}

static char *describe_fixed(const struct launch_facts *facts, struct field field, LLVMValueRef constant)
{
    unsigned index = argument_index(field.argument);
    long long value = LLVMConstIntGetSExtValue(constant);
    value = LLVMTypeOf(constant) == bit_type ? -value : value;
    return field.value == field.argument
               ? format("arg%u == %lld", index + 1, value)
               : format("arg%u at byte %zu == %lld", index + 1,
                        field.at - PARAMETERS_AT - facts->head->offsets[index], value);
}

/* Aligned pointers let neighbouring accesses become one. */
static void align(struct launch_facts *facts, LLVMValueRef function, struct field field)
{
    const uint64_t low_bits = VECTOR_ALIGNMENT - 1;
    if ((~read_field(&facts->steady, field) | read_field(facts->model, field)) & low_bits)
        return;
    add_guard(facts, field, low_bits, NULL);
    if (field.value == field.argument)
        LLVMAddAttributeAtIndex(
            function, argument_index(field.value) + 1,
            LLVMCreateEnumAttribute(context, ir_attribute_kind("align"), VECTOR_ALIGNMENT));
    else
        LLVMSetMetadata(field.value, metadata_kind("align"),
                        LLVMMDNodeInContext(context, VALUES(word(VECTOR_ALIGNMENT))));
}

static void fix_shape(struct launch_facts *facts, LLVMValueRef function)
{
    const uint32_t *block = facts->model->block;
    add_guard(facts, (struct field){.size = sizeof(uint64_t)}, UINT64_MAX,
              format("blockDim == (%" PRIu32 ", %" PRIu32 ", %" PRIu32 ")", block[0], block[1], block[2]));
    add_guard(facts, (struct field){.at = sizeof(uint64_t), .size = sizeof(uint64_t)}, UINT64_MAX,
              facts->model->shared_bytes
                  ? format("%" PRIu32 " bytes of dynamic shared memory", facts->model->shared_bytes)
                  : NULL);
    FOR_BODY (call, function)
        if (ir_calls(call, "llvm.nvvm.read.ptx.sreg.ntid.")) {
            unsigned axis = strrchr(ir_name(ir_callee(call)), '.')[1] - 'x';
            if (axis < COUNT_OF(facts->model->block))
                LLVMReplaceAllUsesWith(call, LLVMConstInt(int_type, block[axis], false));
        }
    facts_require_shape(facts, function);
}

void facts_require_shape(const struct launch_facts *facts, LLVMValueRef function)
{
    const uint32_t *block = facts->model->block;
    char *shape = format("%" PRIu32 ",%" PRIu32 ",%" PRIu32, block[0], block[1], block[2]);
    LLVMRemoveStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, "nvvm.maxntid",
                                     strlen("nvvm.maxntid"));
    set_text_attribute(function, "nvvm.reqntid", shape);
    free(shape);
}

bool facts_apply(struct launch_facts *facts, LLVMValueRef function)
{
    bool has_changed = false;
    fix_shape(facts, function);
    field_list fields = find_fields(facts->head, function);
    FOR_LIST (field, fields) {
        if (is_pointer(field->value)) {
            align(facts, function, *field);
        } else if (read_field(&facts->steady, *field) == UINT64_MAX >> (64 - 8 * field->size)) {
            unsigned width = LLVMGetIntTypeWidth(LLVMTypeOf(field->value));
            LLVMValueRef constant =
                LLVMConstInt(LLVMTypeOf(field->value),
                             read_field(facts->model, *field) & UINT64_MAX >> (64 - width), false);
            add_guard(facts, *field, UINT64_MAX, describe_fixed(facts, *field, constant));
            LLVMReplaceAllUsesWith(field->value, constant);
            has_changed = true;
        }
    }
    free(fields.items);
    return has_changed;
}
