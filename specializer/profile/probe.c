#include "specializer/profile/probe.h"

#include "common/ir/signature.h"
#include "lifter/binary/packed.h"
#include "specializer/model/tunables.h"
#include "specializer/passes/loops/cut.h"
#include "specializer/passes/prepare/floats.h"
#include "specializer/profile/builtins.h"
#include "specializer/profile/demand.h"
#include "specializer/profile/recorder.h"
#include "specializer/replay/load.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#define COUNTER "autojit.counter"
enum { MAX_POINTS = 512, GUESSED_TRIPS = 8, LONG_BUDGET = 40, ENDLESS_TRIPS = 128 };

/* In scratch memory: an observation for each point, then a tally for each block. */
struct block_tally {
    uint64_t count, most_trips;
    uint64_t wanted, given; /* the iterations of a loop that is cut, before and after that */
};
enum { TALLIES_OFFSET = SCRATCH_FREE + MAX_POINTS * sizeof(struct observation) };

static void guess_counts(struct flow *flow, struct value_map *counts, double calls)
{
    size_t count;
    LLVMBasicBlockRef *blocks = flow_blocks(flow, &count);
    for (size_t i = 0; i < count; i++) {
        struct loop *loop = flow_loop_of(flow, blocks[i]);
        if (map_get(counts, blocks[i]) == 0)
            map_set(counts, blocks[i], calls * pow(GUESSED_TRIPS, loop ? loop_shape(loop).depth : 0));
    }
}

static LLVMValueRef table_base(struct flow *flow, LLVMValueRef load)
{
    LLVMBasicBlockRef block = LLVMGetInstructionParent(load);
    LLVMValueRef pointer = LLVMGetOperand(load, 0), base = bridge_origin(pointer);
    int64_t offset;
    if (!base || !flow_loop_of(flow, block) || bridge_strip_offset(load, pointer, &offset) == base)
        return NULL;
    if (LLVMIsAInstruction(base) && !flow_dominates(flow, LLVMGetInstructionParent(base), block))
        return NULL;
    return follows_from(pointer, base, NULL) ? base : NULL;
}

static LLVMValueRef loop_counter(struct flow *flow, LLVMValueRef instruction)
{
    BUILDER(builder);
    struct loop *loop = flow_loop_of(flow, LLVMGetInstructionParent(instruction));
    struct loop_shape shape = loop ? loop_shape(loop) : (struct loop_shape){0};
    if (!shape.preheader || !shape.latch)
        return NULL;
    LLVMValueRef first = LLVMGetFirstInstruction(shape.header);
    if (has_mark(first, COUNTER))
        return first;
    emit_before(builder, first);
    LLVMValueRef counter = LLVMBuildPhi(builder, word_type, "");
    set_mark(counter, COUNTER);
    /* Not in the latch: that must stay empty, or rotating the loop would peel a trip. */
    emit_after(builder, counter);
    LLVMValueRef values[] = {word(0), LLVMBuildAdd(builder, counter, word(1), "")};
    LLVMAddIncoming(counter, values, (LLVMBasicBlockRef[]){shape.preheader, shape.latch}, COUNT_OF(values));
    return counter;
}

static LLVMValueRef emit_table_offset(LLVMBuilderRef builder, struct point point)
{
    return is_word_sized(point.base)
               ? point.base
               : LLVMBuildSub(builder, emit_word(builder, LLVMGetOperand(point.value, 0)),
                              emit_word(builder, point.base), "");
}

static void consider(struct profile *profile, struct flow *flow, const struct demand *demand,
                     LLVMValueRef value)
{
    for (unsigned i = 0, watched = builtin_watched(value); watched >> i; i++)
        if (watched >> i & 1 && profile->points.count < MAX_POINTS)
            LIST_ADD(profile->points, (struct point){LLVMGetOperand(value, i), NULL, value});
    struct point point = {value, NULL, NULL};
    if (ir_is_call(value) && !ir_callee(value) && !LLVMIsAInlineAsm(LLVMGetCalledValue(value)))
        point = (struct point){LLVMGetCalledValue(value), NULL, value};
    else if (!is_input(value))
        return;
    if (ir_opcode(value) == LLVMLoad) {
        LLVMValueRef origin = access_origin(value);
        if (origin && ir_opcode(origin) == LLVMAlloca)
            return;
        point.base = table_base(flow, value);
    }
    /* The objects that a short loop visits, such as the stages of a pipeline, may be the same each time. */
    if (!point.base && !point.call && ir_opcode(value) && !is_anchored(value))
        point.base = loop_counter(flow, value);
    bool wanted = point.call || LLVMIsAArgument(value); /* which a rule may name */
    for (enum role role = 0; role < ROLE_COUNT; role++)
        wanted |= map_get(&demand->scores[role], value) > 0 && (role != ROLE_OFFSET || point.base);
    if (wanted && profile->points.count < MAX_POINTS)
        LIST_ADD(profile->points, point);
}

static void find_points(struct profile *profile, struct flow *flow, bool is_loop)
{
    struct value_map guesses = {0};
    struct demand demand = {0};
    guess_counts(flow, &guesses, 1);
    demand_find(&demand, flow, &guesses, NULL);
    for (unsigned i = is_loop ? LOOP_FIXED_ARGUMENTS : 0; i < LLVMCountParams(profile->function); i++)
        if (!LLVMGetStringAttributeAtIndex(profile->function, i + 1, LOOP_CARRIED, strlen(LOOP_CARRIED)))
            consider(profile, flow, &demand, LLVMGetParam(profile->function, i));
    FOR_BODY (instruction, profile->function)
        consider(profile, flow, &demand, instruction);
    demand_clear(&demand);
    map_clear(&guesses);
}

static void emit_most(LLVMBuilderRef builder, LLVMValueRef tally, LLVMValueRef trips)
{
    LLVMValueRef most = emit_load(builder, word_type, tally, offsetof(struct block_tally, most_trips));
    emit_store(builder, emit_intrinsic(builder, "llvm.umax", word_type, VALUES(trips, most)), tally,
               offsetof(struct block_tally, most_trips));
}

static void count_blocks(LLVMValueRef function, const cut_loops *cuts)
{
    BUILDER(builder);
    struct flow *flow = flow_open(function);
    struct value_map indexes = {0};
    FOR_BLOCKS (block, function)
        map_set(&indexes, block, (double)indexes.count);
    FOR_BLOCKS (block, function) {
        LLVMValueRef first = LLVMGetFirstInstruction(block);
        if (ir_opcode(first) == LLVMPHI || ir_opcode(first) == LLVMLandingPad ||
            ir_opcode(first) == LLVMAlloca)
            emit_after(builder, first);
        else
            emit_before(builder, first);
        uint64_t at = TALLIES_OFFSET + (uint64_t)map_get(&indexes, block) * sizeof(struct block_tally);
        LLVMValueRef tally = emit_address(SCRATCH_ADDRESS + at),
                     count = emit_add_to(builder, tally, 0, word(1));
        struct loop *loop = flow_loop_of(flow, block);
        if (!loop || loop_shape(loop).header != block || !loop_shape(loop).preheader)
            continue;
        LLVMBasicBlockRef preheader = loop_shape(loop).preheader;
        LLVMValueRef here = LLVMGetNextInstruction(LLVMGetNextInstruction(count));
        emit_before(builder, LLVMGetBasicBlockTerminator(preheader));
        LLVMValueRef earlier = emit_load(builder, word_type, tally, 0);
        FOR_LIST (cut, *cuts)
            if (cut->header == block) {
                emit_add_to(builder, tally, offsetof(struct block_tally, wanted), cut->wanted);
                emit_add_to(builder, tally, offsetof(struct block_tally, given), cut->given);
                emit_most(builder, tally, cut->wanted);
            }
        emit_before(builder, here);
        emit_most(builder, tally, LLVMBuildSub(builder, count, earlier, ""));
    }
    map_clear(&indexes);
    flow_close(flow);
}

static bool is_long(const struct calls *calls)
{
    return calls->can_run && !calls->typical_is_exact;
}

static LLVMValueRef instrument(const struct profile *profile, const struct calls *calls)
{
    BUILDER(builder);
    size_t count = profile->points.count;
    struct point *points = allocate(count, sizeof *points);
    for (size_t i = 0; i < count; i++)
        points[i] = profile->points.items[i];
    LLVMValueRef copy = bridge_copy_function(profile->function, (LLVMValueRef *)points, count * POINT_VALUES);
    bridge_strip_debug(copy);
    cut_loops cuts = {0};
    if (is_long(calls))
        cut_long_loops(copy, calls->harness->is_loop, &cuts);
    machine_retarget(copy, 128); /* builtins may need the instructions */
    for (size_t i = 0; i < count; i++) {
        if (points[i].call)
            emit_before(builder, points[i].call);
        else
            emit_after(builder, points[i].value);
        LLVMValueRef offset = points[i].base ? emit_table_offset(builder, points[i]) : word(0);
        /* Filed under themselves, a call's targets make a set. */
        if (points[i].call)
            offset = emit_word(builder, points[i].value);
        LLVMValueRef seen = emit_address(SCRATCH_ADDRESS + SCRATCH_FREE + i * sizeof(struct observation));
        emit_call(builder, RECORD_VALUE, void_type, MEMORY_ANY,
                  VALUES(seen, emit_word(builder, points[i].value), offset));
    }
    floats_unseal(copy);
    count_blocks(copy, &cuts);
    free(cuts.items);
    free(points);
    return copy;
}

const struct symbol *probe_recorder(struct closure *closure, const char *name, struct refusal *why)
{
    static const char object[] = {
#include "specializer/profile/recorder.inc"
    };
    static struct linked linked;
    if (!linked.symbols.count)
        resolve_and_link((struct bytes){(const uint8_t *)object, sizeof object}, closure_bindings(closure),
                         NULL, &linked, why);
    FOR_LIST (symbol, linked.symbols)
        if (strcmp(symbol->name, name) == 0)
            return symbol;
    return NULL;
}

static struct observation *keep(const struct observation *seen)
{
    size_t size = offsetof(struct observation, entries) +
                  MIN(seen->entry_count, MAX_TABLE_ENTRIES) * sizeof *seen->entries;
    return seen->count && seen->entry_count <= MAX_TABLE_ENTRIES ? memcpy(allocate(1, size), seen, size)
                                                                 : NULL;
}

/* Returns the instructions that the last call ran, or would have run uncut. */
static double read_counts(const struct profile *profile, struct flow *flow, struct block_count *blocks)
{
    const struct block_tally *tallies = (const void *)((const uint8_t *)scratch_memory() + TALLIES_OFFSET),
                             *tally = tallies;
    struct value_map shrunk = {0};
    FOR_BLOCKS (block, profile->function) {
        if (tally->given)
            map_set(&shrunk, block, (double)tally->wanted / (double)tally->given);
        tally++;
    }
    double work = 0;
    tally = tallies - 1;
    FOR_BLOCKS (block, profile->function) {
        double count = (double)(++tally)->count;
        if (!tally->count)
            continue;
        for (struct loop *loop = flow_loop_of(flow, block); loop; loop = loop_shape(loop).parent)
            count *= MAX(map_get(&shrunk, loop_shape(loop).header), 1);
        blocks[tally - tallies] = (struct block_count){count, (double)tally->most_trips};
        FOR_INSTRUCTIONS (instruction, block)
            work += count;
    }
    map_clear(&shrunk);
    return work;
}

static void add_counts(struct profile *profile, const struct block_count *blocks)
{
    FOR_BLOCKS (block, profile->function) {
        if (blocks->count > 0) {
            map_set(&profile->reached, block, 1);
            map_set(&profile->counts, block, map_get(&profile->counts, block) + blocks->count);
            map_set(&profile->trips, block, MAX(map_get(&profile->trips, block), blocks->most_trips));
        }
        blocks++;
    }
}

/* Arguments are known from the record even where the call cannot run. */
static void add_sighting(struct profile *profile, struct flow *flow, const struct calls *calls,
                         struct call *call, bool ran)
{
    const uint8_t *scratch = scratch_memory();
    const struct observation *observations = (const void *)(scratch + SCRATCH_FREE);
    struct sighting sighting = {call, 1, allocate(profile->points.count, sizeof *sighting.seen), NULL};
    for (size_t i = 0; i < profile->points.count; i++) {
        LLVMValueRef value = profile->points.items[i].value;
        struct observation argument = {0};
        for (unsigned index = 0; !ran && index < LLVMCountParams(profile->function); index++)
            if (LLVMGetParam(profile->function, index) == value && is_word_sized(value))
                observe(&argument, call_argument(calls, call, index, LLVMGetIntTypeWidth(LLVMTypeOf(value))),
                        0);
        sighting.seen[i] = keep(ran ? &observations[i] : &argument);
    }
    if (ran) {
        sighting.blocks = allocate(LLVMCountBasicBlocks(profile->function), sizeof *sighting.blocks);
        sighting.work += read_counts(profile, flow, sighting.blocks);
        add_counts(profile, sighting.blocks);
    }
    LIST_ADD(profile->sightings, sighting);
}

static struct run_result run_probe(struct profile *profile, const struct calls *calls,
                                   const struct call *call, uint64_t entry, uint64_t limit_ns)
{
    uint8_t *scratch = scratch_memory();
    for (size_t i = 0; i < profile->points.count; i++)
        memset(scratch + SCRATCH_FREE + i * sizeof(struct observation), 0,
               offsetof(struct observation, entries));
    memset(scratch + TALLIES_OFFSET, 0, LLVMCountBasicBlocks(profile->function) * sizeof(struct block_tally));
    struct calls cut = *calls;
    struct run_result result = {0};
    for (cut.cut = is_long(calls) ? CUT_OUTER : CUT_NONE; cut.cut < CUT_COUNT; cut.cut++) {
        result = call_run(&cut, call, entry, limit_ns, 0, 1);
        /* A probe is slow, and slowest with cold caches. */
        profile->run_ns += result.end == RUN_RETURNED ? (double)calls->typical_ns * (double)cut.loop_budget /
                                                            (double)calls->loop_budget
                                                      : (double)result.duration_ns;
        profile->runs++;
        profile->is_endless |= calls->harness->is_loop && result.end == RUN_RETURNED &&
                               *(const int32_t *)(scratch + SCRATCH_RESULT) == LOOP_UNFINISHED;
        if (!cut.cut || result.end != RUN_RETURNED || result.duration_ns > limit_ns / 4)
            break;
        if (calls->harness->is_loop)
            cut.loop_budget = MAX(MIN(LONG_BUDGET, limit_ns / 8 / (result.duration_ns + 1)), cut.loop_budget);
    }
    return result;
}

/* Every held call runs; each moment's neighbours run while its share of the time lasts. A busy machine can
   take that time away, so the first few are charged only what the quickest run has taken. */
static void run_calls(struct profile *profile, struct flow *flow, const struct calls *calls, uint64_t entry,
                      uint64_t limit_ns)
{
    uint64_t share = limit_ns / calls->moments, deadline = 0, quickest_ns = 0;
    unsigned runs = 0; /* of this moment */
    enum run_end held_end = RUN_RETURNED;
    profile->complete = true;
    FOR_LIST (call, calls->list) {
        uint64_t start = now_ns();
        if (call->held)
            deadline = start + share / 4, quickest_ns = UINT64_MAX, runs = 0;
        else if (calls->can_run && start > deadline &&
                 (runs > LEAST_NEIGHBOURS || (runs > 1 && quickest_ns * runs > share / 4) ||
                  held_end != RUN_RETURNED))
            continue;
        profile->has_neighbours |= !call->held;
        enum run_end end = run_probe(profile, calls, call, entry, share).end;
        uint64_t run_ns = now_ns() - start;
        quickest_ns = MIN(quickest_ns, run_ns);
        runs++;
        held_end = call->held ? end : held_end;
        /* A neighbour runs on the held call's memory, which may send it down the path of an error. */
        bool ran = end == RUN_RETURNED || end == RUN_TIMED_OUT || (end == RUN_SYSTEM_CALL && held_end == end);
        if (ran || call->held || !calls->can_run) {
            add_sighting(profile, flow, calls, call, ran);
            profile->complete &= end == RUN_RETURNED;
        }
    }
}

bool probe_run(struct closure *closure, LLVMValueRef function, const struct calls *calls, uint64_t limit_ns,
               struct profile *profile, struct refusal *why)
{
    *profile = (struct profile){.function = function};
    if (TALLIES_OFFSET + LLVMCountBasicBlocks(function) * sizeof(struct block_tally) > SCRATCH_SIZE)
        return refuse(why, REASON_TOO_LARGE, "%u blocks", LLVMCountBasicBlocks(function));
    struct flow *flow = flow_open(function);
    find_points(profile, flow, calls->harness->is_loop);
    const struct symbol *recorder = probe_recorder(closure, RECORD_VALUE, why);
    struct block block;
    uint64_t entry =
        recorder ? load_function(closure, instrument(profile, calls), EFFORT_QUICK, recorder, &block, why)
                 : 0;
    if (entry) {
        run_calls(profile, flow, calls, entry, limit_ns);
        arena_discard(&block);
        FOR_LIST (sighting, profile->sightings)
            profile->work += sighting->work;
        /* A call that could not run says nothing of what is cold; one that was cut short, little. */
        if (!profile->complete)
            guess_counts(flow, &profile->counts, calls->can_run ? 1e-3 : 1);
    }
    flow_close(flow);
    return entry;
}

/* Critical edges are split, so each successor's count is its edge's. */
static void weigh(const struct profile *profile, LLVMValueRef branch)
{
    unsigned count = LLVMGetNumSuccessors(branch);
    double total = map_get(&profile->counts, LLVMGetInstructionParent(branch));
    if (count < 2 || total < 1 || ir_opcode(branch) == LLVMInvoke)
        return;
    uint32_t *weights = allocate(count, sizeof *weights);
    bool known = true;
    for (unsigned i = 0; i < count; i++) {
        double taken = MIN(map_get(&profile->counts, LLVMGetSuccessor(branch, i)), total);
        known &= taken >= 1 || profile->complete || total >= 64;
        weights[i] =
            taken < 1 ? NEVER_WEIGHT : (uint32_t)MAX(LEAST_TAKEN_WEIGHT, taken / total * ALWAYS_WEIGHT);
    }
    if (known)
        set_weights(branch, weights);
    free(weights);
}

static unsigned line_of(struct loop *loop)
{
    /* The test that ends a loop has the line of its `for`. */
    unsigned line = 0;
    for (size_t i = 0; i < loop_shape(loop).block_count; i++) {
        LLVMValueRef end = LLVMGetBasicBlockTerminator(loop_shape(loop).blocks[i]);
        for (unsigned way = 0; way < LLVMGetNumSuccessors(end); way++)
            if (!loop_holds(loop, LLVMGetSuccessor(end, way)) && LLVMGetDebugLocLine(end) &&
                (!line || LLVMGetDebugLocLine(end) < line))
                line = LLVMGetDebugLocLine(end);
    }
    return line;
}

static void annotate(const struct profile *profile, const struct calls *calls)
{
    FOR_BLOCKS (block, profile->function) {
        weigh(profile, LLVMGetBasicBlockTerminator(block));
        FOR_INSTRUCTIONS (access, block)
            if (is_plain_access(access) && map_get(&profile->reached, block) == 0)
                set_mark(access, MARK_UNSEEN);
            else
                LLVMSetMetadata(access, metadata_kind(MARK_UNSEEN), NULL);
    }
    struct flow *flow = flow_open(profile->function);
    unsigned id = 0;
    double all = 0;
    FOR_BODY (instruction, profile->function)
        all += map_get(&profile->counts, LLVMGetInstructionParent(instruction));
    FOR_LOOPS (loop, flow) {
        struct loop_shape shape = loop_shape(loop);
        double trips = map_get(&profile->trips, shape.header);
        double mean =
            map_get(&profile->counts, shape.header) / MAX(map_get(&profile->counts, shape.preheader), 1);
        if (profile->is_endless && !shape.parent && trips > 0)
            trips = mean = MAX(trips, ENDLESS_TRIPS);
        double work = loop_work(loop, &profile->counts);
        loop_set_hint(loop, HINT_MINOR, profile->complete && work < MINOR_LOOP * all);
        loop_set_hint(loop, HINT_ID, ++id);
        loop_set_hint(loop, HINT_LINE, line_of(loop));
        loop_set_hint(loop, HINT_TRIPS, (unsigned)MIN(trips, INT32_MAX));
        loop_set_hint(loop, HINT_MEAN, (unsigned)MIN(mean + 0.5, trips));
        loop_set_hint(loop, HINT_COLD, trips == 0 && calls->can_run);
        loop_set_hint(loop, HINT_UNSEEN, trips == 0 && calls->can_run);
    }
    flow_close(flow);
}

void profile_annotate(const struct profile *profile, const struct calls *calls, const struct plan_case *only)
{
    struct profile part = {
        .function = profile->function, .is_endless = profile->is_endless, .complete = true};
    FOR_LIST (sighting, profile->sightings)
        for (size_t i = 0; only && profile->complete && i < only->calls.count; i++)
            if (only->calls.items[i] == sighting->call && sighting->blocks)
                add_counts(&part, sighting->blocks);
    annotate(part.counts.count ? &part : profile, calls);
    profile_clear(&part);
}

void profile_clear(struct profile *profile)
{
    FOR_LIST (sighting, profile->sightings) {
        for (size_t i = 0; i < profile->points.count; i++)
            free(sighting->seen[i]);
        free(sighting->seen);
        free(sighting->blocks);
    }
    free(profile->sightings.items);
    free(profile->points.items);
    map_clear(&profile->counts);
    map_clear(&profile->trips);
    map_clear(&profile->reached);
    *profile = (struct profile){0};
}
