#include "specializer/verify/rehearsal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    LONGEST_CALL_NS = 2 * SECOND,
    REHEARSAL_NS = 2 * MS, /* for a case, once one call has matched */
    MOST_CALLS = 12,
    FILLER = 0xa5,
    OTHER_FILLER = 0x5a,
    TIMING_NS = 40 * US,
    TIMING_ROUNDS = 7,
    TIMING_TOTAL_NS = 20 * MS,
};

static bool ended(struct outcome outcome)
{
    return outcome.end == RUN_RETURNED || outcome.end == RUN_SYSTEM_CALL;
}

static struct tally read_tally(const struct call *call, const struct clone *clone)
{
    struct tallies tallies = {0};
    snapshot_read(call->snapshot, clone->tallies, &tallies, sizeof tallies);
    return tallies_sum(&tallies);
}

struct expectation {
    struct outcome outcome;
    uint8_t result[MAX_RECORD_SIZE], loose[MAX_RECORD_SIZE]; /* the latter marks undefined bytes */
};

static bool agrees(const struct calls *calls, const struct call *call, const struct expectation *expected,
                   uint64_t entry, struct refusal *detail)
{
    struct outcome outcome =
        call_run(calls, call, entry, 8 * expected->outcome.duration_ns + 20 * (uint64_t)MS, FILLER, 1);
    if (outcome.end != expected->outcome.end || outcome.detail != expected->outcome.detail)
        return refuse(detail, REASON_DIFFERS, "it ended in another way");
    const uint8_t *result = (const uint8_t *)scratch_memory() + SCRATCH_RESULT;
    for (size_t i = 0; i < calls->harness->result_size; i++)
        if (result[i] != expected->result[i] && !expected->loose[i])
            return refuse(detail, REASON_DIFFERS, "in its result");
    uint64_t address = snapshot_difference(call->snapshot);
    return !address || refuse(detail, REASON_DIFFERS, "at address %#" PRIx64, address);
}

static enum verdict rehearse_call(const struct calls *calls, const struct call *call,
                                  const struct clone *clone, struct refusal *detail)
{
    const uint8_t *result = (const uint8_t *)scratch_memory() + SCRATCH_RESULT;
    struct expectation expected = {.outcome =
                                       call_run(calls, call, calls->original, LONGEST_CALL_NS, FILLER, 1)};
    if (!ended(expected.outcome))
        return VERDICT_IMPOSSIBLE;
    snapshot_expect(call->snapshot);
    memcpy(expected.result, result, calls->harness->result_size);
    bool same = agrees(calls, call, &expected, clone->entry, detail);
    struct tally tally = read_tally(call, clone);
    enum verdict agreement = tally.misses || tally.exits ? VERDICT_MISSED : VERDICT_MATCHED;
    if (same || tally.misses)
        return agreement;

    /* Padding, uninitialized data and clocks make the original differ from itself. */
    if (call_run(calls, call, calls->original, LONGEST_CALL_NS, OTHER_FILLER, 1).end != expected.outcome.end)
        return VERDICT_IMPOSSIBLE;
    snapshot_tolerate(call->snapshot);
    for (size_t i = 0; i < calls->harness->result_size; i++)
        expected.loose[i] = result[i] != expected.result[i];
    return agrees(calls, call, &expected, clone->entry, detail) ? agreement : VERDICT_DIFFERED;
}

static enum verdict rehearse_case(const struct calls *calls, const struct plan_case *facts,
                                  struct clone *clone, struct refusal *detail)
{
    unsigned counts[VERDICT_IMPOSSIBLE + 1] = {0}, tried = 0;
    uint64_t deadline = now_ns() + REHEARSAL_NS;
    /* Held calls come first: only their memory is sure to be what the call saw. */
    for (int held = 1; held >= 0; held--)
        FOR_LIST (call, facts->calls) {
            bool late = now_ns() > deadline + (counts[VERDICT_MATCHED] ? 0 : SECOND);
            if ((*call)->held != held || tried == MOST_CALLS || late || counts[VERDICT_DIFFERED])
                continue;
            tried++;
            counts[rehearse_call(calls, *call, clone, detail)]++;
        }
    clone->rehearsals += counts[VERDICT_MATCHED];
    if (counts[VERDICT_DIFFERED])
        return VERDICT_DIFFERED;
    if (counts[VERDICT_MISSED] > counts[VERDICT_MATCHED])
        return VERDICT_MISSED;
    return counts[VERDICT_MATCHED] ? VERDICT_MATCHED : VERDICT_IMPOSSIBLE;
}

enum verdict rehearse(const struct calls *calls, const struct plan *plan, struct clone *clone,
                      struct refusal *detail)
{
    enum verdict worst = VERDICT_MATCHED;
    FOR_LIST (facts, plan->cases) {
        enum verdict verdict = rehearse_case(calls, facts, clone, detail);
        if (verdict == VERDICT_DIFFERED)
            return verdict;
        worst = MAX(worst, verdict);
    }
    return worst;
}

static uint64_t count_failures(const struct call *call, const struct root *root)
{
    struct tally failures = {0};
    bool oldest = true;
    for (const struct clone *clone = root->clones; clone < root->clones + root->clone_count; clone++)
        if (!clone->withdrawn_at_ns)
            add_failures(&failures, read_tally(call, clone), &oldest);
    return failures.misses + failures.exits;
}

bool is_handled(const struct calls *calls, const struct call *call, const struct root *root, uint64_t entry)
{
    if (!call->snapshot)
        return false;
    /* The first run puts the tallies back as they were when they were copied. */
    call_run(calls, call, calls->original, 1, FILLER, 1);
    uint64_t earlier = count_failures(call, root);
    call_run(calls, call, entry, MS, FILLER, 1);
    return count_failures(call, root) == earlier;
}

/* The best of a few rounds, in turns. Short calls are repeated, so that they overlap as they do in a loop. */
static bool time_call(const struct calls *calls, const struct call *call, const uint64_t entries[ARM_COUNT],
                      double totals[ARM_COUNT])
{
    uint64_t repeats = MAX(TIMING_NS / calls->typical_ns, 1), best[ARM_COUNT] = {UINT64_MAX, UINT64_MAX};
    uint64_t deadline = now_ns() + TIMING_TOTAL_NS;
    for (unsigned round = 0; round < TIMING_ROUNDS && (round < 2 || now_ns() < deadline); round++)
        for (enum arm arm = 0; arm < ARM_COUNT; arm++) {
            struct outcome outcome = call_run(calls, call, entries[arm], LONGEST_CALL_NS, FILLER, repeats);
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
