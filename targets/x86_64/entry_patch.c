#include "targets/entry_patch.h"

#include "targets/x86_64/decode.h"

#include <string.h>
#include <sys/param.h>

enum { JMP = 0xe9, IGNORED_PREFIX = 0x2e, MAX_PROLOGUE_BYTES = 96, FAULT_COST = 3 };

#define EMIT(code, ...) emit(code, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static void emit(struct code *code, const void *bytes, size_t size)
{
    memcpy(code->bytes + code->size, bytes, size);
    code->size += size;
}

static void emit_r11(struct code *code, uint64_t value)
{
    EMIT(code, 0x49, 0xbb); /* movabs $value, %r11 */
    emit(code, &value, sizeof value);
}

static void emit_end(struct code *code)
{
    EMIT(code, 0x0f, 0x0b); /* ud2 */
}

static bool decode_at(const struct function_code *function, size_t offset, struct instruction *instruction)
{
    return x86_decode(function->bytes + offset, function->size - offset, function->address + offset,
                      instruction);
}

struct flow {
    size_t first_target; /* the lowest offset that a direct jump leads to */
    bool indirect;
};

static bool scan_flow(const struct function_code *function, struct flow *flow, struct refusal *why)
{
    *flow = (struct flow){function->size, false};
    struct instruction instruction;
    for (size_t offset = 0; offset < function->size; offset += instruction.size) {
        if (!decode_at(function, offset, &instruction))
            return refuse(why, REASON_NO_SITE, "no instruction decodes at offset %zu", offset);
        enum effect effect = instruction.effect;
        if (effect == EFFECT_JUMP || effect == EFFECT_BRANCH || effect == EFFECT_LOOP)
            flow->first_target = MIN(flow->first_target, instruction.value - function->address);
        flow->indirect |= effect == EFFECT_INDIRECT_JUMP;
    }
    return true;
}

/* What the prologue has done so far. */
struct frame_state {
    int32_t depth;
    int32_t saved_at[REGISTER_COUNT]; /* the depth just after its push, or 0 */
    bool changed[REGISTER_COUNT];
    uint16_t read, dead; /* a bit for each register */
};

/* False if the instruction cannot be undone. */
static bool step(struct frame_state *state, const struct instruction *instruction)
{
    state->read |= instruction->reads;
    switch (instruction->effect) {
    case EFFECT_PUSH:
        state->depth += sizeof(uint64_t);
        if (!state->saved_at[instruction->reg])
            state->saved_at[instruction->reg] = state->depth;
        return true;
    case EFFECT_ALLOCATE:
        state->depth += (int32_t)instruction->value;
        return true;
    case EFFECT_SET:
        /* What the function overwrites before it has read it was no argument. */
        state->dead |= 1 << instruction->reg & ~state->read & ~CALLEE_SAVED;
        if (state->dead >> instruction->reg & 1)
            return true;
        state->changed[instruction->reg] = true;
        return state->saved_at[instruction->reg];
    case EFFECT_CLEAR: /* likewise: nothing that can be undone reads a vector register */
    case EFFECT_NONE:
    case EFFECT_LANDING:
        return true;
    default:
        return false;
    }
}

/* An instruction with `reg` and offset(%rsp) as its operands. */
static void emit_stack_operation(struct code *code, uint8_t opcode, int reg, int32_t offset)
{
    bool is_short = offset <= INT8_MAX;
    EMIT(code, reg < 8 ? 0x48 : 0x4c, opcode, (is_short ? 0x44 : 0x84) | (reg & 7) << 3, 0x24);
    emit(code, &offset, is_short ? 1 : sizeof offset);
}

static unsigned emit_undo(struct code *code, const struct frame_state *state)
{
    enum { MOV = 0x8b, LEA = 0x8d };
    unsigned count = 0;
    for (int reg = 0; reg < REGISTER_COUNT; reg++)
        if (state->changed[reg]) {
            emit_stack_operation(code, MOV, reg, state->depth - state->saved_at[reg]);
            count++;
        }
    if (state->depth)
        emit_stack_operation(code, LEA, RSP, state->depth);
    return count + (state->depth != 0);
}

/* Adds the candidate once for each number of prefixes that gives a usable jump. */
static void add_jumps(const struct function_code *function, struct candidate candidate,
                      struct candidates *candidates)
{
    uint64_t site = function->address + candidate.offset;
    for (unsigned prefixes = 0; prefixes < (candidate.length < JUMP_SIZE ? candidate.length : 1);
         prefixes++) {
        unsigned size = prefixes + JUMP_SIZE,
                 free_bytes = MIN(candidate.length - prefixes - 1, sizeof(int32_t));
        if (candidate.offset + size > function->size || site % PAGE + size > PAGE)
            return;
        int32_t borrowed;
        memcpy(&borrowed, function->bytes + candidate.offset + prefixes + 1, sizeof borrowed);
        int64_t span = 1L << 8 * free_bytes;
        int64_t start =
            (int64_t)(site + size) + (free_bytes == sizeof borrowed ? INT32_MIN : borrowed & -span);
        if (start + span <= 0)
            continue;
        struct candidate *added = &candidates->list[candidates->count++];
        *added = candidate;
        added->prefixes = prefixes;
        added->window = (struct range){MAX(start, 0), start + span};
        added->cost += site % TARGET_CACHE_LINE + size > TARGET_CACHE_LINE;
    }
}

bool entry_patch_candidates(const struct function_code *function, struct candidates *candidates,
                            struct refusal *why)
{
    struct flow flow;
    candidates->count = 0;
    if (!scan_flow(function, &flow, why))
        return false;
    struct frame_state state = {.dead = 1 << RAX | 1 << R11};
    bool untouched = true;
    struct instruction instruction;
    size_t safe_count = 0;
    for (unsigned offset = 0, walked = 0;
         walked < MAX_PROLOGUE && offset < MIN(flow.first_target, MAX_PROLOGUE_BYTES);
         offset += instruction.size) {
        decode_at(function, offset, &instruction);
        enum effect effect = instruction.effect;
        if (effect != EFFECT_LANDING && effect != EFFECT_PINNED && effect != EFFECT_LOOP) {
            struct candidate candidate = {.offset = offset, .length = instruction.size};
            candidate.cost =
                walked + emit_undo(&candidate.undo, &state) + FAULT_COST * instruction.touches_memory;
            add_jumps(function, candidate, candidates);
        }
        /* A jump table may lead anywhere, but not back to where the frame is still being built. Where nothing
         * has changed yet, going on is the same as a new call. */
        if (!flow.indirect || untouched || effect == EFFECT_PUSH || effect == EFFECT_ALLOCATE)
            safe_count = candidates->count;
        walked += effect != EFFECT_LANDING;
        untouched &= effect == EFFECT_NONE || effect == EFFECT_LANDING;
        if (!step(&state, &instruction))
            break;
    }
    candidates->count = safe_count;
    return safe_count ||
           refuse(why, REASON_NO_SITE, "%s",
                  !flow.first_target && function->size ? "a loop starts at its first instruction"
                                                       : "no instruction of its prologue can hold a jump");
}

void entry_patch_plan(const struct function_code *function, const struct candidate *candidate, uint64_t stub,
                      struct site_plan *plan)
{
    plan->address = function->address + candidate->offset;
    plan->size = candidate->prefixes + JUMP_SIZE;
    memcpy(plan->before, function->bytes + candidate->offset, plan->size);
    int32_t displacement = (int32_t)(stub - plan->address - plan->size);
    memset(plan->after, IGNORED_PREFIX, candidate->prefixes);
    plan->after[candidate->prefixes] = JMP;
    memcpy(plan->after + candidate->prefixes + 1, &displacement, sizeof displacement);
}

struct code entry_patch_stub(const struct candidate *candidate, uint64_t slot)
{
    struct code stub = candidate->undo;
    emit_r11(&stub, slot);
    EMIT(&stub, 0x41, 0xff, 0x23); /* jmp *(%r11) */
    return stub;
}

static bool store_displacement(uint8_t *place, int64_t displacement)
{
    int32_t narrow = (int32_t)displacement;
    memcpy(place, &narrow, sizeof narrow);
    return narrow == displacement;
}

static bool emit_target(struct code *code, uint64_t address, uint64_t target)
{
    code->size += sizeof(int32_t);
    return store_displacement(code->bytes + code->size - sizeof(int32_t),
                              (int64_t)(target - address - code->size));
}

static bool emit_moved(struct code *code, uint64_t address, const struct function_code *function,
                       size_t offset, const struct instruction *instruction)
{
    if (instruction->effect == EFFECT_JUMP || instruction->effect == EFFECT_BRANCH) {
        if (instruction->effect == EFFECT_JUMP)
            EMIT(code, JMP);
        else
            EMIT(code, 0x0f, 0x80 | instruction->condition);
        return emit_target(code, address, instruction->value);
    }
    int64_t moved_back = (int64_t)(function->address + offset - address - code->size);
    uint8_t *place = code->bytes + code->size + instruction->displacement;
    emit(code, function->bytes + offset, instruction->size);
    if (!instruction->displacement)
        return true;
    int32_t old;
    memcpy(&old, place, sizeof old);
    return store_displacement(place, old + moved_back);
}

bool entry_patch_thunk(const struct function_code *function, const struct candidate *candidate,
                       uint64_t address, struct code *thunk)
{
    bool reached = true;
    struct instruction instruction;
    thunk->size = 0;
    for (size_t offset = 0; offset <= candidate->offset; offset += instruction.size) {
        decode_at(function, offset, &instruction);
        reached &= emit_moved(thunk, address, function, offset, &instruction);
    }
    EMIT(thunk, JMP);
    reached &= emit_target(thunk, address, function->address + candidate->offset + candidate->length);
    emit_end(thunk);
    return reached;
}

struct code entry_patch_counter(uint64_t arrivals, uint64_t original)
{
    struct code counter = {0};
    emit_r11(&counter, arrivals);
    EMIT(&counter, 0x41, 0x80, 0x7b, 0x01, MOST_ARRIVALS >> 8); /* cmpb $limit, 1(%r11) */
    EMIT(&counter, 0x73, 0x03);                                 /* jae past the next */
    EMIT(&counter, 0x49, 0xff, 0x03);                           /* incq (%r11) */
    if (original) {
        emit_r11(&counter, original);
        EMIT(&counter, 0x41, 0xff, 0xe3); /* jmp *%r11 */
    } else {
        EMIT(&counter, 0x31, 0xc0, 0xc3); /* xor %eax, %eax; ret */
    }
    return counter;
}
