#include "specializer/verify/rehearsal.h"

#include "specializer/verify/scramble.h"
#include "targets/x86_64/machine.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    LEAST_LIMIT_NS = 60 * MS,
    LIMIT_RATIO = 10,      /* of a run's limit to the typical call */
    REHEARSAL_NS = 2 * MS, /* for a case, once one call has matched */
    SEARCH_NS = 30 * MS,   /* or while checkpoints are left to reach */
    MOST_CALLS = 12,
    FILLER = 0xa5,
    OTHER_FILLER = 0x5a,
    TIMING_NS = 40 * US,
    TIMING_ROUNDS = 7,
    TIMING_TOTAL_NS = 20 * MS,
};

static uint64_t limit_ns(const struct calls *calls)
{
    return LEAST_LIMIT_NS + (calls->cut ? 0 : LIMIT_RATIO * calls->typical_ns);
}

static bool ended(struct run_result result)
{
    return result.end == RUN_RETURNED || result.end == RUN_SYSTEM_CALL;
}

/* What the last run added to the chain's tallies. Only the oldest clone's misses reach the original. */
static struct tally count_failures(const struct call *call, const struct clone_chain *chain, uint8_t *reached)
{
    struct tally failures = {0};
    for (unsigned i = 0; i < chain->count; i++) {
        struct tallies before = {0}, after = {0};
        snapshot_peek(call->snapshot, chain->tallies[i], &before, sizeof before);
        snapshot_read(call->snapshot, chain->tallies[i], &after, sizeof after);
        failures.misses += i ? 0 : tallies_sum(&after).misses - tallies_sum(&before).misses;
        failures.exits += tallies_sum(&after).exits - tallies_sum(&before).exits;
        failures.strays += tallies_sum(&after).strays - tallies_sum(&before).strays;
        for (size_t number = 0; reached && number < MAX_CHECKPOINTS - 1; number++)
            reached[number] |= after.reached[number];
    }
    return failures;
}

static void arm_checkpoints(const struct rehearsal *rehearsal, struct snapshot *snapshot)
{
    size_t size = rehearsal->checkpoint_count ? rehearsal->code.end - rehearsal->code.start : 0;
    uint8_t *code = allocate(size + 1, 1);
    snapshot_peek(snapshot, rehearsal->code.start, code, size);
    for (size_t at = 0; at + CHECKPOINT_SIZE <= size; at++) {
        int number = machine_checkpoint_at(code + at);
        if (number >= 0)
            machine_arm_checkpoint(code + at, rehearsal->code.start + at,
                                   *rehearsal->chain.tallies + offsetof(struct tallies, reached) + number);
    }
    snapshot_poke(snapshot, rehearsal->code.start, code, size);
    free(code);
}

struct expected {
    struct run_result run;
    enum likeness likeness;
    bool effects_vary;
    uint8_t result[MAX_RECORD_SIZE], loose[MAX_RECORD_SIZE]; /* the latter marks undefined bytes */
};

static bool agrees(struct rehearsal *rehearsal, const struct call *call, const struct expected *expected)
{
    const struct calls *calls = &rehearsal->calls;
    struct refusal *detail = &rehearsal->difference;
    struct run_result run =
        call_run(calls, call, rehearsal->entry, 8 * expected->run.duration_ns + 20 * (uint64_t)MS, FILLER, 1);
    if (run.end != expected->run.end || run.detail != expected->run.detail)
        return refuse(detail, REASON_DIFFERS, "it ended in another way");
    if (rehearsal->minds_flags && expected->likeness == LIKE_EXACTLY &&
        run.float_flags != expected->run.float_flags)
        return refuse(detail, REASON_DIFFERS, "in its floating-point exceptions");
    /* Printed floats may differ in their last digits. */
    if (run.effects != expected->run.effects && !expected->effects_vary && !rehearsal->rounds_freely)
        return refuse(detail, REASON_DIFFERS, "in its system calls");
    const uint8_t *result = (const uint8_t *)scratch_memory() + SCRATCH_RESULT;
    size_t size = align_up(calls->harness->result_size, sizeof(uint64_t));
    for (size_t i = 0; i < calls->harness->result_size; i++)
        if (result[i] != expected->result[i] && !expected->loose[i] &&
            !words_are_alike(expected->likeness, expected->result, result, size, i / 8 * 8))
            return refuse(detail, REASON_DIFFERS, "in its result");
    uint64_t address = snapshot_difference(call->snapshot, expected->likeness);
    return !address || refuse(detail, REASON_DIFFERS, "at address %#" PRIx64, address);
}

static enum verdict compare(struct rehearsal *rehearsal, const struct call *call, enum likeness likeness)
{
    const struct calls *calls = &rehearsal->calls;
    const uint8_t *result = (const uint8_t *)scratch_memory() + SCRATCH_RESULT;
    struct expected expected = {.run = call_run(calls, call, calls->original, limit_ns(calls), FILLER, 1),
                                .likeness = rehearsal->rounds_freely ? LIKE_ROUNDING : likeness};
    if (!ended(expected.run))
        return VERDICT_IMPOSSIBLE;
    snapshot_expect(call->snapshot);
    memcpy(expected.result, result, calls->harness->result_size);
    bool same = agrees(rehearsal, call, &expected);
    uint64_t trespass = snapshot_new_ground(call->snapshot);
    struct tally failures = count_failures(call, &rehearsal->chain, rehearsal->reached);

    if (failures.misses)
        return VERDICT_MISSED;
    /* In the program, such a page may not be there. */
    if (trespass) {
        refuse(&rehearsal->difference, REASON_DIFFERS, "it alone touched address %#" PRIx64, trespass);
        return VERDICT_DIFFERED;
    }
    enum verdict agreement = failures.exits ? VERDICT_MISSED : VERDICT_MATCHED;
    if (same)
        return agreement;
    /* Padding, uninitialized data and clocks make the original differ from itself. */
    struct run_result again = call_run(calls, call, calls->original, limit_ns(calls), OTHER_FILLER, 1);
    if (again.end != expected.run.end)
        return VERDICT_IMPOSSIBLE;
    snapshot_tolerate(call->snapshot);
    expected.effects_vary = again.effects != expected.run.effects;
    for (size_t i = 0; i < calls->harness->result_size; i++)
        expected.loose[i] = result[i] != expected.result[i];
    return agrees(rehearsal, call, &expected) ? agreement : VERDICT_DIFFERED;
}

enum verdict rehearse_call(struct rehearsal *rehearsal, const struct call *call)
{
    if (!call->snapshot)
        return VERDICT_IMPOSSIBLE;
    arm_checkpoints(rehearsal, call->snapshot);
    enum verdict verdict = compare(rehearsal, call, LIKE_EXACTLY);
    rehearsal->matches += verdict == VERDICT_MATCHED;
    return verdict;
}

/* The original is the oracle: where it faults or runs on, or the guards fail, the scramble says nothing. */
static bool differs_when_scrambled(struct rehearsal *rehearsal, const struct call *call)
{
    struct scramble scramble;
    scramble_open(&scramble, &rehearsal->calls, call, rehearsal->uses);
    bool differs = scramble.saved.count && compare(rehearsal, &scramble.call, LIKE_NANS) == VERDICT_DIFFERED;
    /* That tests remainders, which only vector loops have. */
    differs = differs || (rehearsal->checkpoint_count &&
                          scramble_shorten(&scramble, &rehearsal->calls, rehearsal->uses) &&
                          compare(rehearsal, &scramble.call, LIKE_NANS) == VERDICT_DIFFERED);
    differs = differs && !scramble_is_undefined(&scramble, &rehearsal->calls, rehearsal->uses);
    scramble_close(&scramble);
    if (differs) {
        struct refusal plain = rehearsal->difference;
        refuse(&rehearsal->difference, REASON_DIFFERS, "%.120s, on scrambled data", plain.detail);
    }
    return differs;
}

static size_t count_reached(const struct rehearsal *rehearsal)
{
    size_t count = 0;
    for (size_t i = 0; i < MAX_CHECKPOINTS; i++)
        count += rehearsal->reached[i];
    return count;
}

static enum verdict rehearse_case(struct rehearsal *rehearsal, const struct plan_case *facts, bool is_last)
{
    unsigned counts[VERDICT_IMPOSSIBLE + 1] = {0}, tried = 0;
    uint64_t start = now_ns();
    /* Held calls come first: only their memory is sure to be what the call saw. */
    for (int held = 1; held >= 0; held--)
        FOR_LIST (call, facts->calls) {
            size_t reached = count_reached(rehearsal);
            bool searches = is_last && reached < rehearsal->checkpoint_count;
            uint64_t time_ns = !counts[VERDICT_MATCHED] ? 3 * limit_ns(&rehearsal->calls)
                               : searches               ? SEARCH_NS
                                                        : REHEARSAL_NS;
            if ((*call)->held != held || (tried >= MOST_CALLS && !searches) || now_ns() - start > time_ns)
                continue;
            tried++;
            enum verdict verdict = rehearse_call(rehearsal, *call);
            /* Each stretch of vector code has to meet scrambled data. */
            bool is_news = !counts[verdict]++ || count_reached(rehearsal) > reached;
            if (verdict == VERDICT_DIFFERED ||
                (verdict == VERDICT_MATCHED && is_news && rehearsal->uses.entry &&
                 differs_when_scrambled(rehearsal, *call)))
                return VERDICT_DIFFERED;
        }
    if (counts[VERDICT_MISSED] > counts[VERDICT_MATCHED])
        return VERDICT_MISSED;
    return counts[VERDICT_MATCHED] ? VERDICT_MATCHED : VERDICT_IMPOSSIBLE;
}

enum verdict rehearse_plan(struct rehearsal *rehearsal, const struct plan *plan)
{
    enum verdict worst = VERDICT_MATCHED;
    FOR_LIST (facts, plan->cases) {
        enum verdict best = VERDICT_IMPOSSIBLE;
        for (enum cut cut = rehearsal->is_cut ? CUT_OUTER : CUT_NONE;
             cut < (rehearsal->is_cut ? CUT_COUNT : CUT_OUTER); cut++) {
            rehearsal->calls.cut = cut;
            enum verdict verdict = rehearse_case(rehearsal, facts,
                                                 (cut == CUT_NONE || cut == CUT_INNER) &&
                                                     facts + 1 == plan->cases.items + plan->cases.count);
            if (verdict == VERDICT_DIFFERED)
                return verdict;
            best = MIN(best, verdict);
        }
        worst = MAX(worst, best);
    }
    return worst;
}

bool rehearse_is_handled(const struct calls *calls, const struct call *call, const struct clone_chain *chain,
                         uint64_t entry, uint64_t *ns)
{
    if (!call->snapshot)
        return false;
    /* The first run finds the caches cold. */
    for (unsigned round = 0; round < 2; round++)
        *ns = call_run(calls, call, entry, MS, FILLER, 1).duration_ns;
    struct tally failures = count_failures(call, chain, NULL);
    return !(failures.misses + failures.exits + failures.strays);
}

/* The best of a few rounds, in turns. Short calls are repeated, so that they overlap as they do in a loop. */
static bool time_call(const struct calls *calls, const struct call *call, const uint64_t entries[ARM_COUNT],
                      double totals[ARM_COUNT])
{
    uint64_t repeats = MAX(TIMING_NS / calls->typical_ns, 1), best[ARM_COUNT] = {UINT64_MAX, UINT64_MAX};
    uint64_t deadline = now_ns() + TIMING_TOTAL_NS;
    for (unsigned round = 0; round < TIMING_ROUNDS && (round < 2 || now_ns() < deadline); round++)
        for (enum arm arm = 0; arm < ARM_COUNT; arm++) {
            struct run_result outcome = call_run(calls, call, entries[arm], limit_ns(calls), FILLER, repeats);
            if (outcome.end != RUN_RETURNED)
                return false;
            best[arm] = MIN(best[arm], outcome.duration_ns);
        }
    for (enum arm arm = 0; arm < ARM_COUNT; arm++)
        totals[arm] += (double)best[arm];
    return true;
}

double rehearse_speed(const struct calls *calls, const struct plan *plan, uint64_t before, uint64_t after)
{
    double totals[ARM_COUNT] = {0};
    FOR_LIST (facts, plan->cases)
        FOR_LIST (call, facts->calls)
            if (time_call(calls, *call, (uint64_t[]){before, after}, totals) || call > facts->calls.items)
                break;
    return totals[ARM_AFTER] > 0 ? totals[ARM_BEFORE] / totals[ARM_AFTER] : 0;
}
