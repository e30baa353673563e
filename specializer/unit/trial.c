#include "specializer/unit/trial.h"

#include "specializer/policy/progress.h"
#include "specializer/unit/live.h"

enum { VERDICT_SLICES = 20, LOOP_STAY_NS = 150 * US };

struct contest {
    struct yard *yard;
    struct site sites[MAX_PARTS];
    uint64_t rivals[MAX_PARTS]; /* of loops */
    uint64_t lag_ns;            /* about what the calls that began in the other arm take to end */
};

static bool open_forks(struct contest *contest, bool is_live)
{
    const struct unit *unit = contest->yard->unit;
    app_write(UNIT_WORD(unit, arm), &(uint64_t){is_live}, sizeof(uint64_t));
    for (size_t i = 0; i < unit->summary.count; i++) {
        const struct unit_part *part = &unit->parts[i];
        struct site *site = &contest->sites[i];
        if (!part->is_entry && !part->is_pacemaker)
            continue;
        if (!yard_open_site(contest->yard, function_find(part->id), site))
            return false;
        uint64_t rival = contest->rivals[i] =
            site->settled && !(is_live && part->is_entry) ? site->settled : site->original;
        if (!part->id.loop && app_write(unit->data + PART_WORD(i, rival), &rival, sizeof rival) >= 0)
            yard_aim(contest->yard, site, unit->places[i].fork);
    }
    return true;
}

static void choose_arm(struct contest *contest, bool is_unit)
{
    const struct unit *unit = contest->yard->unit;
    app_write(UNIT_WORD(unit, arm), &(uint64_t){is_unit}, sizeof(uint64_t));
    for (size_t i = 0; i < unit->summary.count; i++) {
        if (!unit->parts[i].is_entry || !unit->parts[i].id.loop)
            continue;
        if (is_unit)
            unit_let_stay(unit, i, LOOP_STAY_NS);
        site_divert(&contest->sites[i], is_unit ? unit->places[i].entry : contest->rivals[i]);
        if (!is_unit)
            unit_drive_out(unit, i);
    }
}

/* A call that has entered the unit stays there, which shows in the unit's own counts. The rival's calls
   cannot be told from those that no entry takes, but they are about as long. */
static void await_arm(struct contest *contest, bool is_unit)
{
    const struct unit *unit = contest->yard->unit;
    if (is_unit) {
        sleep_ns(contest->lag_ns + WARMING_NS);
        return;
    }
    uint64_t start = now_ns(), busy_ns = 0;
    for (struct unit_shard after = unit_read_counts(unit), before; busy_ns < LONGEST_LAG_NS;
         busy_ns = now_ns() - start) {
        sleep_ns(WARMING_NS);
        before = after, after = unit_read_counts(unit);
        if (memcmp(before.progress[true], after.progress[true], sizeof after.progress[true]) == 0)
            break;
    }
    /* A switch falls in the middle of a call on average, so nearly all have ended after twice the mean. */
    contest->lag_ns = (3 * contest->lag_ns + MIN(2 * busy_ns, LONGEST_LAG_NS)) / 4;
}

static struct slice take_slice(struct contest *contest, bool is_unit, uint64_t slice_ns)
{
    const struct unit *unit = contest->yard->unit;
    struct unit_shard before = unit_read_counts(unit);
    uint64_t start = now_ns();
    sleep_ns(MAX(slice_ns, contest->lag_ns));
    struct unit_shard after = unit_read_counts(unit);
    struct slice slice = {.is_unit = is_unit, .ns = (double)(now_ns() - start)};
    /* The forks are there only for the trial, and the rival would have no jump at all. */
    double forking_ns =
        MIN((double)(after.forked - before.forked) * STUB_NS * (is_unit ? 1 : 2), slice.ns / 4);
    slice.ns -= forking_ns;
    contest->yard->harm_ns += forking_ns;
    for (size_t i = 0; i < MAX_PACEMAKERS; i++)
        slice.calls[i] = (double)(after.progress[false][i] - before.progress[false][i] +
                                  after.progress[true][i] - before.progress[true][i]);
    return slice;
}

static enum trial_result hold_round(struct contest *contest, uint64_t slice_ns, size_t least, size_t most,
                                    double *gain)
{
    struct slice *slices = allocate(most, sizeof *slices);
    enum trial_result result = TRIAL_UNDECIDED;
    double unit_ns = 0;
    size_t count = 0;
    while (!result) {
        /* Of each two slices a hash picks the unit's, so that no rhythm of the program favours an arm. */
        bool is_unit = (count ^ ((count / 2 + 1) * HASH_MULTIPLIER) >> 63) & 1;
        if (!count || is_unit != slices[count - 1].is_unit) {
            choose_arm(contest, is_unit);
            await_arm(contest, is_unit);
            sleep_ns((slice_ns - SLICE_NS) / 4);
        }
        slices[count] = take_slice(contest, is_unit, slice_ns);
        unit_ns += is_unit ? slices[count].ns : 0;
        count++;
        if (count % VERDICT_SLICES == 0 && count >= least)
            result = progress_verdict(slices, count, count >= most, gain);
    }
    unit_log("trial %s: %.3f times the progress, in %zu slices of %.0f ms",
             result == TRIAL_WON ? "won" : "lost", *gain, count, (double)slice_ns / MS);
    contest->yard->harm_ns += *gain > 0 && *gain < 1 ? unit_ns * (1 - *gain) : 0;
    free(slices);
    return result;
}

bool unit_try(struct yard *yard, bool is_live)
{
    struct contest *contest = allocate(1, sizeof *contest);
    contest->yard = yard;
    double gain = 0;
    bool is_open = open_forks(contest, is_live);
    bool wins = is_open && hold_round(contest, SLICE_NS, LEAST_SLICES, MOST_SLICES, &gain) == TRIAL_WON;
    /* A short slice says nothing of the stretches in which no pacemaker is called. */
    if (is_open && !wins && (gain >= HOPELESS_PROGRESS || gain == 0))
        wins = hold_round(contest, LONG_SLICE_NS, LEAST_SLICES / 2, MOST_SLICES / 2, &gain) == TRIAL_WON;
    choose_arm(contest, wins);
    yard->unit->summary.gain = gain;
    free(contest);
    return wins || refuse(yard->why, REASON_NOT_FASTER, "%s",
                          gain > 0 ? "the unit" : "the unit had no calls to measure its progress by");
}
