#include "specializer/unit/trial.h"

#include "specializer/policy/progress.h"
#include "specializer/unit/live.h"

enum { VERDICT_SLICES = 20, LOOP_STAY_NS = 150 * US };

struct contest {
    struct yard *yard;
    struct site sites[MAX_PARTS];
    uint64_t rivals[MAX_PARTS]; /* of loops */
    uint64_t lag_ns;            /* for calls that began in the other arm to end */
};

/* The way in that turns over soonest sets the pace. A longer call may then reach into the other arm's slice,
   which only blurs the gain; slices as long as that call would each span several of the program's phases. */
static uint64_t choose_lag(const struct yard *yard)
{
    uint64_t soonest_ns = UINT64_MAX, longest_ns = 0;
    for (size_t i = 0; i < yard->unit->summary.count; i++) {
        const struct unit_part *part = &yard->unit->parts[i];
        uint64_t ns = MAX(part->id.loop ? LOOP_STAY_NS : 0, (uint64_t)part->call_ns);
        if (part->is_entry || part->is_pacemaker)
            longest_ns = MAX(longest_ns, ns);
        if (part->is_entry && i < yard->members.count && yard->members.items[i]->share >= 2 * MUCH_HEAT)
            soonest_ns = MIN(soonest_ns, ns);
    }
    return MIN(longest_ns, MAX(soonest_ns, SLICE_NS / 2));
}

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

static struct slice take_slice(struct contest *contest, bool is_unit)
{
    const struct unit *unit = contest->yard->unit;
    struct unit_shard before = unit_read_counts(unit);
    uint64_t start = now_ns();
    sleep_ns(MAX(SLICE_NS, 2 * contest->lag_ns));
    struct unit_shard after = unit_read_counts(unit);
    struct slice slice = {.is_unit = is_unit, .ns = (double)(now_ns() - start)};
    /* The forks are there only for the trial, and the rival would have no jump at all. */
    double forking_ns =
        MIN((double)(after.forked - before.forked) * STUB_NS * (is_unit ? 1 : 2), slice.ns / 4);
    slice.ns -= forking_ns;
    contest->yard->harm_ns += forking_ns;
    for (size_t i = 0; i < MAX_PACEMAKERS; i++)
        slice.calls[i] = (double)(after.progress[i] - before.progress[i]);
    return slice;
}

bool unit_try(struct yard *yard, bool is_live)
{
    struct contest *contest = allocate(1, sizeof *contest);
    struct slice *slices = allocate(MOST_SLICES, sizeof *slices);
    contest->yard = yard;
    contest->lag_ns = choose_lag(yard);
    double gain = 0, unit_ns = 0;
    enum trial_result result = open_forks(contest, is_live) ? TRIAL_UNDECIDED : TRIAL_LOST;
    size_t count = 0;
    while (!result) {
        /* Of each two slices a hash picks the unit's, so that no rhythm of the program favours an arm. */
        bool is_unit = (count ^ ((count / 2 + 1) * HASH_MULTIPLIER) >> 63) & 1;
        if (!count || is_unit != slices[count - 1].is_unit) {
            choose_arm(contest, is_unit);
            sleep_ns(contest->lag_ns + WARMING_NS);
        }
        slices[count] = take_slice(contest, is_unit);
        unit_ns += is_unit ? slices[count].ns : 0;
        count++;
        if (count % VERDICT_SLICES == 0 && count >= LEAST_SLICES)
            result = progress_verdict(slices, count, &gain);
    }
    choose_arm(contest, result == TRIAL_WON);
    unit_log("trial %s: %.3f times the progress, in %zu slices", result == TRIAL_WON ? "won" : "lost", gain,
             count);
    yard->harm_ns += gain > 0 && gain < 1 ? unit_ns * (1 - gain) : 0;
    yard->unit->summary.gain = gain;
    free(slices);
    free(contest);
    return result == TRIAL_WON ||
           refuse(yard->why, REASON_NOT_FASTER, "%s",
                  gain > 0 ? "the unit" : "the unit had no calls to measure its progress by");
}
