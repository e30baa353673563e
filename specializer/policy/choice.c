#include "specializer/policy/choice.h"

#include "specializer/model/tunables.h"

#include <math.h>
#include <sys/param.h>

double choice_heat(double samples, double all, bool has_idle_core)
{
    double share = samples / all;
    /* The first sample of all is a bet worth making where a core is idle. */
    double needed = !has_idle_core ? (share >= 0.4 ? 6 : 10)
                    : all == 1     ? 0
                    : share >= 0.4 ? 2
                    : share >= 0.1 ? 3
                                   : 4;
    return samples >= needed ? share : 0;
}

double choice_heat_passed(double call_ns, bool is_under_way)
{
    if (call_ns <= TINY_CALL_NS)
        return call_ns > 0;
    return call_ns < SHORT_CALL_NS && !is_under_way ? pow(TINY_CALL_NS / call_ns, 2) : 0;
}

double choice_urgency(const struct bid *bid, double age_ns, double least_heat)
{
    /* The bands do not overlap: audits, tuning, first attempts, loops, listed roots. */
    enum { AUDITS, TUNING, ATTEMPTS, LOOPS, LISTED, UNDER_WAY };
    if (bid->purpose == PURPOSE_AUDIT)
        return bid->is_under_way ? UNDER_WAY : bid->heat >= least_heat ? AUDITS + bid->heat / 2 : 0;
    /* After a lost first guess the program still has nothing, so the next variant is as urgent as the first.
     */
    if (bid->purpose == PURPOSE_TUNE)
        return bid->heat >= SOME_HEAT ? (bid->has_clone ? TUNING : ATTEMPTS) + bid->heat / 2 : 0;
    /* A lukewarm caller of several callees is dear to compile, and their own clones may leave it nothing. */
    bool waits_for_callees = bid->is_borrowed && bid->heat < MUCH_HEAT;
    if (bid->is_under_way || bid->listed || (bid->is_loop && !waits_for_callees))
        return (bid->is_under_way ? UNDER_WAY
                : bid->listed     ? LISTED
                                  : LOOPS) +
               (bid->heat + (bid->step != STEP_VET)) / 3;
    /* A long attempt would keep out the roots that a young program has yet to show. */
    double attempt_ns = ATTEMPT_NS + ATTEMPT_BYTE_NS * (double)bid->code_bytes;
    if (bid->heat < least_heat / 2 || attempt_ns > PATIENCE_RATIO * (ATTEMPT_NS + bid->heat * age_ns))
        return 0;
    /* The most heat for the time goes first. Tiny calls count half, whatever their size: their callers have
       at least their heat, and may leave them nothing to do. A root that has been vetted already has its
       worker. */
    double weight = waits_for_callees || bid_has_tiny_calls(bid)
                        ? 0.5
                        : ATTEMPT_NS / attempt_ns * (bid->step == STEP_VET ? 1 : 1.5);
    return ATTEMPTS + bid->heat * weight / 2;
}

int choice_way_in(const struct way_in *ways, size_t count, uint64_t watched_ns, bool is_eager)
{
    for (size_t i = 0; i < count; i++) {
        /* A way further out may yet be taken. */
        if (i && watched_ns < SETTLING_NS && !ways[i].is_outermost)
            continue;
        if (ways[i].arrivals >= (watched_ns < (i ? LONG_WAIT_NS : SETTLING_NS) && !is_eager ? 2 : 1))
            return (int)i;
    }
    return -1;
}

static unsigned count_neighbours(struct capture_case given)
{
    enum { MOST = 127, THOROUGH_SPAN_NS = 4 * MS };
    double call_ns = fmax(given.known->call_ns, 1);
    if (call_ns >= LONE_CALL_NS || given.purpose == PURPOSE_AUDIT)
        return 0;
    bool is_thorough = given.listed && !given.is_eager;
    double span_ns = is_thorough || given.seeks_cycle ? THOROUGH_SPAN_NS : (double)NEIGHBOUR_SPAN_NS;
    return (unsigned)fmax(LEAST_NEIGHBOURS, fmin(span_ns / call_ns, is_thorough ? MOST : USUAL_NEIGHBOURS));
}

struct capture choice_capture(struct capture_case given)
{
    enum { MOST_STAGGER = 22 };
    double call_ns = given.known->call_ns;
    /* Values that have changed once may go round in a cycle, which a longer look can show. */
    bool is_wary = given.known->probes && given.purpose == PURPOSE_SPECIALIZE && !given.is_eager;
    unsigned moments = given.purpose == PURPOSE_AUDIT              ? 1
                       : given.seeks_cycle                         ? CYCLE_MOMENTS
                       : given.is_eager || call_ns > HEAVY_CALL_NS ? 2
                       : is_wary                                   ? WARY_MOMENTS
                                                                   : MOMENTS;
    double spacing_ns =
        given.seeks_cycle ? 0 : fmin(given.age_ns / (is_wary ? 16 : 64), (given.has_queue ? 2.0 : 8.0) * MS);
    return (struct capture){moments,
                            count_neighbours(given),
                            (uint64_t)spacing_ns,
                            (uint64_t)(20.0 * MS + 3 * call_ns),
                            given.is_eager ? 0 : (unsigned)fmin(MOST_STAGGER, MS / fmax(call_ns, 1)),
                            false,
                            !given.is_eager && !given.listed && call_ns < LONE_CALL_NS};
}

/* With no stable value, the host's instructions, the profile and inlining may still pay. */
enum reason choice_compile(struct prospect prospect, double call_ns, bool has_idle_core)
{
    /* A few calls say too little about the branches of a function as large as an interpreter. */
    bool has_scope =
        (prospect.has_inlined || prospect.has_loop) &&
        (prospect.size <= (prospect.interprets ? LARGE_BODY : TREE_LIMIT) || prospect.promise >= GOOD_ODDS);
    if (has_scope && (has_idle_core || prospect_reshaped(prospect) > 0))
        return REASON_NONE;
    if (!prospect.has_major_fact)
        return REASON_NOTHING_STABLE;
    /* In a tiny call, branches that were predicted anyway do not pay for the jump to a clone. */
    return has_scope || prospect.promise > 0 || call_ns > TINY_CALL_NS ? REASON_NONE : REASON_TOO_SHORT;
}
