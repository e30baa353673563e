#include "specializer/policy/progress.h"

#include "specializer/model/tunables.h"

#include <math.h>

enum { LEAST_CALLS = 8, LEAST_PAIRS = 30, NEAR_SLICES = 200 };
static const double ALIKE = 0.3; /* the distance between two mixes, each of length 1 */

struct pace {
    double speed; /* 0 if the slice has too few calls to say */
    double mix[MAX_PACEMAKERS];
};

/* A pacemaker counts by its own usual rate, so that a rare one has a voice too. */
static struct pace pace_of(const struct slice *slice, const double *totals)
{
    struct pace pace = {0};
    for (size_t i = 0; i < MAX_PACEMAKERS; i++) {
        pace.mix[i] = slice->calls[i] >= LEAST_CALLS ? slice->calls[i] / totals[i] / slice->ns : 0;
        pace.speed = hypot(pace.speed, pace.mix[i]);
    }
    for (size_t i = 0; pace.speed > 0 && i < MAX_PACEMAKERS; i++)
        pace.mix[i] /= pace.speed;
    return pace;
}

static double distance(const struct pace *a, const struct pace *b)
{
    double sum = 0;
    for (size_t i = 0; i < MAX_PACEMAKERS; i++)
        sum += (a->mix[i] - b->mix[i]) * (a->mix[i] - b->mix[i]);
    return sqrt(sum);
}

/* Of those that are alike the nearest in time is best, as the machine's speed drifts. */
static const struct pace *partner_of(const struct slice *slices, const struct pace *paces, size_t count,
                                     size_t index)
{
    const struct pace *best = NULL;
    double least = INFINITY;
    for (size_t other = 0; other < count; other++) {
        if (slices[other].is_unit == slices[index].is_unit || paces[other].speed <= 0)
            continue;
        double apart = distance(&paces[index], &paces[other]);
        double cost = apart + ALIKE * fabs((double)other - (double)index) / NEAR_SLICES;
        if (apart <= ALIKE && cost < least)
            best = &paces[other], least = cost;
    }
    return best;
}

static int by_size(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

enum trial_result progress_verdict(const struct slice *slices, size_t count, bool is_last, double *gain)
{
    struct pace paces[MOST_SLICES];
    double totals[MAX_PACEMAKERS] = {0}, gains[MOST_SLICES];
    size_t pairs = 0;
    for (size_t i = 0; i < count * MAX_PACEMAKERS; i++)
        totals[i % MAX_PACEMAKERS] += slices[i / MAX_PACEMAKERS].calls[i % MAX_PACEMAKERS];
    for (size_t i = 0; i < count; i++)
        paces[i] = pace_of(&slices[i], totals);
    for (size_t i = 0; i < count; i++) {
        const struct pace *partner = paces[i].speed > 0 ? partner_of(slices, paces, count, i) : NULL;
        if (partner)
            gains[pairs++] =
                slices[i].is_unit ? paces[i].speed / partner->speed : partner->speed / paces[i].speed;
    }
    *gain = 0;
    if (pairs < LEAST_PAIRS)
        return is_last || (!pairs && count >= LEAST_PAIRS) ? TRIAL_LOST : TRIAL_UNDECIDED;
    qsort(gains, pairs, sizeof *gains, by_size);
    *gain = gains[pairs / 2];
    /* The median's confidence interval, of about three standard errors as each slice may serve twice. */
    size_t margin = (size_t)(2 * sqrt((double)pairs));
    if (gains[pairs / 2 - margin] > LEAST_PROGRESS)
        return TRIAL_WON;
    if (gains[pairs / 2 + margin] < LEAST_PROGRESS)
        return TRIAL_LOST;
    return !is_last ? TRIAL_UNDECIDED : *gain > LEAST_PROGRESS ? TRIAL_WON : TRIAL_LOST;
}
