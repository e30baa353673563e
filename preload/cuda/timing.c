/* Times some launches with events, which later launches read once they have passed. */
#include "preload/cuda/kernel.h"

#include <sys/param.h>

/* A pair of events costs the stream a few microseconds. */
enum { EARLY_SPACING_NS = 2 * MS, LATE_SPACING_NS = 20 * MS, EARLY_LAUNCHES = 8, UNKNOWN_SPACING = 8 };
enum { FAR_AHEAD = 32, LEAST_LEAD = 4, LEAST_LEAD_NS = 10 * MS };

bool timing_is_due(const struct kernel *kernel)
{
    return kernel->tally->launches >= kernel->next_timed;
}

struct pending_launch *timing_begin(struct kernel *kernel, void *stream)
{
    struct pending_launch *pending = &kernel->pending[kernel->newest % MAX_PENDING];
    if (kernel->newest - kernel->oldest == MAX_PENDING ||
        (!pending->start && cu.EventCreate(&pending->start, 0)) ||
        (!pending->end && cu.EventCreate(&pending->end, 0)) || cu.EventRecord(pending->start, stream))
        return NULL;
    return pending;
}

void timing_end(struct kernel *kernel, struct pending_launch *pending, void *stream)
{
    const struct kernel_tally *tally = kernel->tally;
    pending->number = tally->launches;
    pending->stands_for = tally->launches - kernel->last_timed;
    kernel->last_timed = tally->launches;
    kernel->newest += !cu.EventRecord(pending->end, stream);
    double spacing_ns = tally->is_promising ? EARLY_SPACING_NS : LATE_SPACING_NS;
    kernel->next_timed = tally->launches + 1 +
                         (tally->original_ns > 0             ? (uint64_t)(spacing_ns / tally->original_ns)
                          : tally->launches < EARLY_LAUNCHES ? 0
                                                             : UNKNOWN_SPACING);
}

static void note(struct kernel *kernel, const struct pending_launch *pending, double ns)
{
    struct kernel_tally *tally = kernel->tally;
    tally->gpu_ns += ns * (double)pending->stands_for;
    if (pending->case_index == NO_CASE)
        tally->original_ns = tally->original_ns > 0 ? (3 * tally->original_ns + ns) / 4 : ns;
    if (pending->case_index == NO_CASE || pending->arm < 0)
        return;
    struct kernel_case *tried = &kernel->record.cases[pending->case_index];
    unsigned *timed = kernel->loaded[pending->case_index].timed;
    if (timed[pending->arm] < MAX_TRIAL_LAUNCHES)
        tried->progress.timed[pending->arm][timed[pending->arm]++] =
            (struct timed_launch){ns, pending->blocks};
    if (MIN(timed[0], timed[1]) >= tried->plan.trial_launches && tried->progress.stage == CASE_ON_TRIAL)
        tried->progress.stage = CASE_READY;
}

void timing_collect(struct kernel *kernel)
{
    for (; kernel->oldest != kernel->newest; kernel->oldest++) {
        const struct pending_launch *pending = &kernel->pending[kernel->oldest % MAX_PENDING];
        float ms = 0;
        int error = cu.EventQuery(pending->end);
        if (error == DRIVER_NOT_READY)
            break;
        if (!error && !cu.EventElapsedTime(&ms, pending->start, pending->end))
            note(kernel, pending, MAX((double)ms * MS, US));
    }
}

bool timing_is_ahead(struct kernel *kernel)
{
    const struct kernel_tally *tally = kernel->tally;
    uint64_t lead = kernel->oldest == kernel->newest
                        ? 0
                        : tally->launches - kernel->pending[kernel->oldest % MAX_PENDING].number;
    kernel->runs_ahead |= lead >= FAR_AHEAD;
    return tally->original_ns > 0 ? kernel->runs_ahead && lead >= LEAST_LEAD &&
                                        (double)lead * tally->original_ns >= LEAST_LEAD_NS
                                  : lead >= FAR_AHEAD;
}
