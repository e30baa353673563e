#include "specializer/replay/calls.h"

#include "specializer/model/tunables.h"
#include "targets/x86_64/machine.h"

#include "common/ir/signature.h"
#include "lifter/binary/packed.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    FILLING_NS = 8 * MS,               /* the longest wait for the calls before a held one */
    FIRST_RUN_NS = 300 * US,           /* enough to touch what a call works on */
    WARMING_RUN_NS = 2 * FIRST_RUN_NS, /* its faults count too */
    LOOP_CALL_NS = 40 * US,
    SHORT_RUN_NS = 4 * US,
    SHORT_ROUNDS = 8,
    MAX_LOOP_BUDGET = 1 << 16,
};

static const double GOLDEN_RATIO = 0.618034; /* its multiples spread most evenly */

/* By the loop's height, innermost first. The odd numbers leave remainders. */
static const uint64_t trip_limits[CUT_COUNT][CUT_HEIGHTS] = {[CUT_OUTER] = {301, 45, 3, 2},
                                                             [CUT_INNER] = {7, 109, 83, 2}};

struct run_result call_run(const struct calls *calls, const struct call *call, uint64_t entry,
                           uint64_t limit_ns, uint8_t filler, uint64_t repeats)
{
    if (!call->snapshot)
        return (struct run_result){.end = RUN_STAGE_LOST};
    const struct harness *harness = calls->harness;
    uint8_t *scratch = scratch_memory();
    memcpy(scratch, call->record, harness->record_size);
    memset(scratch + SCRATCH_RESULT, 0, align_up(harness->result_size, sizeof(uint64_t)));
    if (harness->is_loop)
        memcpy(scratch + harness->offsets[LOOP_BUDGET], &calls->loop_budget, sizeof calls->loop_budget);
    snapshot_poke(call->snapshot, app_facts()->clone_words + offsetof(struct clone_words, trip_limits),
                  trip_limits[calls->cut], sizeof *trip_limits);
    struct run run = {harness->replay,
                      {entry, SCRATCH_ADDRESS, SCRATCH_ADDRESS + SCRATCH_RESULT, repeats},
                      limit_ns,
                      filler};
    return snapshot_run(call->snapshot, &run);
}

uint64_t call_argument(const struct calls *calls, const struct call *call, unsigned index, unsigned bits)
{
    uint64_t value;
    memcpy(&value, call->record + calls->harness->offsets[index], sizeof value);
    return value & (UINT64_MAX >> (64 - bits));
}

/* Runs the original while its caller waits, so that the pages it needs are copied as they were at the call.
 */
enum run_end calls_touch(struct calls *calls, const struct call *call)
{
    struct run_result outcome = call_run(calls, call, calls->original, FIRST_RUN_NS, 0, 1);
    calls->can_run |= outcome.end == RUN_RETURNED || outcome.end == RUN_TIMED_OUT;
    calls->outran |= outcome.end == RUN_TIMED_OUT;
    return outcome.end;
}

static bool hold_call(const struct harness *harness, uint64_t due, uint64_t timeout_ns, struct hold *hold)
{
    return app_write(HARNESS_FIELD(harness, due), &due, sizeof due) >= 0 &&
           app_hold(HARNESS_FIELD(harness, hold), timeout_ns, HOLD_LIMIT_NS, hold) >= 0;
}

static bool capture_moment(struct calls *calls, struct snapshot *snapshot, struct capture how, uint64_t *seen)
{
    const struct harness *harness = calls->harness;
    struct hold hold;
    bool waits = how.neighbours && !harness->is_loop;
    unsigned extra = (unsigned)(fmod(calls->moments * GOLDEN_RATIO, 1) * (how.stagger + 1));
    if (!(waits && hold_call(harness, *seen + how.neighbours + 1 + extra, FILLING_NS, &hold)) &&
        !hold_call(harness, 0, calls->moments < 2 && !how.is_impatient ? UINT64_MAX : how.patience_ns, &hold))
        return false;
    uint64_t start = now_ns();
    size_t size = sizeof(struct harness_data) + (1 + RING_RECORDS) * harness->record_size;
    struct harness_data *data = aligned_alloc(SHARD_SIZE, align_up(size, SHARD_SIZE));
    bool read = data && app_read(harness->data, data, size) >= 0;
    struct call call = {snapshot, read ? data->records : NULL, calls->moments, true};
    if (read && snapshot) {
        snapshot_attach(snapshot, &hold);
        calls_touch(calls, &call);
    }
    app_release(HARNESS_FIELD(harness, hold));
    calls->held_ns += MIN(now_ns() - start, HOLD_LIMIT_NS);
    if (!read) {
        free(data);
        return false;
    }

    calls->moments++;
    calls->model = (struct model_call){call.record, hold};
    LIST_ADD(calls->snapshots, snapshot);
    calls->traps_floats |= machine_floats_trap(hold.mxcsr);
    LIST_ADD(calls->list, call);
    /* A loop's earlier iterations do not fit the memory of a later one. */
    uint64_t fresh = harness->is_loop ? 0 : MIN(data->recorded - *seen, how.neighbours + 1);
    call.held = false;
    for (uint64_t back = 1; back < fresh; back++) {
        call.record = data->records + (1 + (data->recorded - back) % RING_RECORDS) * harness->record_size;
        LIST_ADD(calls->list, call);
    }
    *seen = data->recorded;
    return true;
}

/* Holds a call only for as long as it takes to note its arguments and its frame. */
static void glance(struct calls *calls, struct snapshot *snapshot, uint8_t *record)
{
    const struct harness *harness = calls->harness;
    struct hold hold;
    if (!hold_call(harness, 0, FILLING_NS, &hold))
        return;
    uint64_t start = now_ns();
    if (app_read(HARNESS_FIELD(harness, records), record, harness->record_size) >= 0) {
        calls->model = (struct model_call){record, hold};
        snapshot_attach(snapshot, &hold);
    }
    app_release(HARNESS_FIELD(harness, hold));
    calls->held_ns += MIN(now_ns() - start, HOLD_LIMIT_NS);
}

/* A fault takes about 0.1 ms, and would keep the program waiting. So an earlier call is run first, which
 * finds most of the pages. */
static struct snapshot *open_warm(struct calls *calls, bool may_glance)
{
    struct snapshot *snapshot = snapshot_open();
    if (!snapshot)
        return NULL;
    const uint64_t code[] = {calls->harness->replay, calls->original, calls->code, app_facts()->clone_words};
    for (size_t i = 0; i < COUNT_OF(code); i++)
        snapshot_prefetch(snapshot, code[i]);
    const struct snapshot *earlier =
        calls->snapshots.count ? calls->snapshots.items[calls->snapshots.count - 1] : NULL;
    if (earlier && !calls->foreseen.count)
        snapshot_trace(earlier, false, &calls->foreseen);
    snapshot_follow(snapshot, &calls->foreseen);
    calls->foreseen.count = 0;
    uint8_t record[MAX_RECORD_SIZE];
    if (calls->model.record)
        snapshot_attach(snapshot, &calls->model.hold);
    else if (may_glance)
        glance(calls, snapshot, record);
    struct call model = {.snapshot = snapshot, .record = calls->model.record};
    calls->model.record = NULL;
    if (!model.record || call_run(calls, &model, calls->original, WARMING_RUN_NS, 0, 1).end != RUN_STAGE_LOST)
        return snapshot;
    snapshot_close(snapshot);
    return open_warm(calls, false);
}

/* A call of a loop should outlast the cost of entering it. */
static void choose_loop_budget(struct calls *calls)
{
    const int32_t *result = (const int32_t *)((const uint8_t *)scratch_memory() + SCRATCH_RESULT);
    FOR_LIST (call, calls->list)
        while (calls->loop_budget < MAX_LOOP_BUDGET) {
            struct run_result outcome = call_run(calls, call, calls->original, FIRST_RUN_NS, 0, 1);
            if (outcome.end != RUN_RETURNED || outcome.duration_ns > LOOP_CALL_NS / 2 ||
                *result != LOOP_UNFINISHED)
                break;
            calls->loop_budget *= outcome.duration_ns < LOOP_CALL_NS / 8 ? 4 : 2;
        }
}

void calls_measure(struct calls *calls)
{
    if (calls->harness->is_loop)
        choose_loop_budget(calls);
    /* A short call may have lost its time to the copying, or to another process. */
    bool was_outrun = calls->outran;
    calls->outran = false;
    FOR_LIST (call, calls->list)
        if (was_outrun && call->held && !calls->outran)
            calls->outran = call_run(calls, call, calls->original, FIRST_RUN_NS, 0, 1).end != RUN_RETURNED;
    calls->typical_is_exact = !calls->outran && calls->can_run;
    calls->typical_ns = FIRST_RUN_NS;
    if (calls->outran)
        return;
    uint64_t total_ns = 0, held = 0;
    FOR_LIST (call, calls->list) {
        uint64_t best = call->held ? UINT64_MAX : 0;
        /* The first run finds the caches cold, and a single miss would double the time of a very short call.
         */
        for (unsigned round = 0; call->held && round < (best < SHORT_RUN_NS ? SHORT_ROUNDS : 2); round++) {
            uint64_t duration = call_run(calls, call, calls->original, FIRST_RUN_NS, 0, 1).duration_ns;
            best = MIN(best, duration);
        }
        total_ns += best;
        held += call->held;
    }
    calls->typical_ns = MAX(total_ns / MAX(held, 1), 1);
}

bool calls_are_short(const struct calls *calls)
{
    enum { TRIES = 4 };
    FOR_LIST (call, calls->list)
        for (unsigned tries = 1; call_run(calls, call, calls->original, FIRST_RUN_NS, 0, 1).duration_ns >=
                                 (uint64_t)SHORT_CALL_NS;
             tries++)
            if (tries == TRIES)
                return false;
    return true;
}

bool calls_capture(struct calls *calls, struct capture how)
{
    calls->loop_budget = MAX(calls->loop_budget, 1);
    uint64_t seen = 0, due = 0;
    app_read(HARNESS_FIELD(calls->harness, recorded), &seen, sizeof seen);
    for (bool going = true; going && calls->moments < how.moments &&
                            (calls->moments < WARY_MOMENTS || calls->held_ns < DEAREST_CAPTURE_NS);) {
        uint64_t now = now_ns();
        if (now < due)
            sleep_ns(due - now);
        struct snapshot *snapshot = open_warm(calls, how.may_glance && !calls->moments);
        due = now_ns() + how.spacing_ns;
        going = capture_moment(calls, snapshot, how, &seen);
        if (!going)
            snapshot_close(snapshot);
    }
    calls_measure(calls);
    return calls->moments > 0;
}

void calls_close(struct calls *calls)
{
    FOR_LIST (snapshot, calls->snapshots)
        snapshot_close(*snapshot);
    free((void *)calls->snapshots.items);
    free(calls->list.items);
    free(calls->foreseen.items);
    *calls = (struct calls){0};
}

uint64_t calls_cpu_ns(const struct calls *calls)
{
    uint64_t total = 0;
    FOR_LIST (snapshot, calls->snapshots)
        total += snapshot_cpu_ns(*snapshot);
    return total;
}
