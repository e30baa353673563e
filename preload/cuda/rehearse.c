/* Runs the original and the clone on a snapshot, and compares hashes of all that they could write. A fault on
   the GPU would end the program's context, so neither gets data on which the checked kernel has not run to
   its end. */
#include "preload/cuda/kernel.h"

#include <sys/param.h>

enum { HELPER_THREADS = 256, BLOCKS_PER_PROCESSOR = 8, PATIENCE_RATIO = 30, LEAST_PATIENCE_NS = 20 * MS };

struct rehearsal {
    struct kernel *kernel;
    const struct snapshot *snapshot;
    struct kernel_case *rehearsed;
    struct loaded_case *loaded;
    void *stream;
    struct launch launch; /* with the working copy's addresses */
    int error;            /* the first; nothing runs after it */
};

#define TRY(rehearsal, call) ((rehearsal)->error = (rehearsal)->error ? (rehearsal)->error : (call))

static void run_helper(struct rehearsal *rehearsal, void *helper, uint64_t start, uint64_t end)
{
    unsigned blocks = MIN(rehearsal->kernel->record.head.processors * BLOCKS_PER_PROCESSOR,
                          (end - start) / HELPER_THREADS + 1);
    TRY(rehearsal, cu.LaunchKernel(helper, blocks, 1, 1, HELPER_THREADS, 1, 1, 0, rehearsal->stream,
                                   (void *[]){&start, &end}, NULL));
}

/* `scrambled` has a bit for each buffer. */
static void restore(struct rehearsal *rehearsal, uint64_t scrambled)
{
    const struct snapshot *snapshot = rehearsal->snapshot;
    const struct case_plan *plan = &rehearsal->rehearsed->plan;
    uint64_t copy = snapshot->saved + snapshot->size;
    TRY(rehearsal, cu.MemcpyAsync(copy, snapshot->saved, snapshot->size, rehearsal->stream));
    for (size_t i = 0; i < snapshot->count; i++) {
        const struct buffer *buffer = &snapshot->buffers[i];
        if (scrambled >> i & 1)
            run_helper(rehearsal, rehearsal->loaded->scramble, copy + buffer->offset,
                       copy + buffer->offset + (buffer->range.end - buffer->range.start));
    }
    for (size_t i = 0; i < plan->variable_count; i++)
        if (rehearsal->loaded->mirrors[i])
            TRY(rehearsal, cu.MemcpyAsync(rehearsal->loaded->mirrors[i],
                                          snapshot_translate(snapshot, rehearsal->loaded->variables[i]),
                                          plan->variables[i].size, rehearsal->stream));
    TRY(rehearsal,
        cu.MemsetD8Async(rehearsal->loaded->findings, 0, sizeof(struct clone_findings), rehearsal->stream));
}

static struct clone_findings run(struct rehearsal *rehearsal, void *function, uint64_t scrambled)
{
    const struct snapshot *snapshot = rehearsal->snapshot;
    const struct kernel_head *head = &rehearsal->kernel->record.head;
    void *arguments[MAX_PARAMETERS];
    for (size_t i = 0; i < head->parameter_count; i++)
        arguments[i] = rehearsal->launch.parameters + head->offsets[i];
    struct clone_findings findings = {0};
    restore(rehearsal, scrambled);
    TRY(rehearsal,
        launch_function(function, &rehearsal->launch, snapshot->grid, arguments, rehearsal->stream));
    run_helper(rehearsal, rehearsal->loaded->hash, snapshot->saved + snapshot->size,
               snapshot->saved + 2 * snapshot->size);
    TRY(rehearsal, await_stream(rehearsal->kernel, rehearsal->stream));
    TRY(rehearsal,
        cu.MemcpyAsync((uint64_t)&findings, rehearsal->loaded->findings, sizeof findings, rehearsal->stream));
    TRY(rehearsal, await_stream(rehearsal->kernel, rehearsal->stream));
    findings.has_strayed |= rehearsal->error;
    return findings;
}

/* The original would use the program's own device variables, so where it has any, the checked kernel stands
 * in for it. */
static enum case_fault compare(struct rehearsal *rehearsal, uint64_t scrambled)
{
    const struct case_plan *plan = &rehearsal->rehearsed->plan;
    struct clone_findings expected = run(rehearsal, rehearsal->loaded->checked, scrambled);
    if (expected.has_strayed)
        return FAULT_STRAYS;
    if (!plan->compares)
        return FAULT_NONE;
    void *original = plan->variable_count ? rehearsal->loaded->checked : rehearsal->kernel->function;
    if (!plan->variable_count)
        expected = run(rehearsal, original, scrambled);
    if (run(rehearsal, rehearsal->loaded->clone, scrambled).hash == expected.hash) {
        rehearsal->rehearsed->progress.rehearsals += !rehearsal->error;
        return FAULT_NONE;
    }
    return run(rehearsal, original, scrambled).hash == expected.hash ? FAULT_DIFFERS : FAULT_VARIES;
}

/* Buffers of indexes have to stay as they are. */
static enum case_fault compare_scrambled(struct rehearsal *rehearsal)
{
    enum case_fault fault = compare(rehearsal, UINT64_MAX);
    if (fault != FAULT_STRAYS)
        return fault;
    uint64_t scrambled = 0;
    for (size_t i = 0; i < rehearsal->snapshot->count; i++)
        if (!run(rehearsal, rehearsal->loaded->checked, scrambled | (uint64_t)1 << i).has_strayed)
            scrambled |= (uint64_t)1 << i;
    return scrambled ? compare(rehearsal, scrambled) : FAULT_NONE;
}

static void point_at_copies(struct rehearsal *rehearsal)
{
    const struct snapshot *snapshot = rehearsal->snapshot;
    const struct case_plan *plan = &rehearsal->rehearsed->plan;
    struct clone_setting setting = {
        .patience_ns = LEAST_PATIENCE_NS + (uint64_t)(PATIENCE_RATIO * rehearsal->kernel->tally->original_ns),
        .buffer_count = snapshot->count};
    for (size_t i = 0; i < plan->variable_count; i++)
        setting.variables[i] = snapshot_translate(snapshot, rehearsal->loaded->variables[i]);
    for (size_t i = 0; i < snapshot->count; i++) {
        struct range range = snapshot->buffers[i].range;
        uint64_t start = snapshot_translate(snapshot, range.start);
        setting.buffers[i] = (struct range){start, start + (range.end - range.start)};
    }
    for (size_t i = 0; i < rehearsal->kernel->words; i++)
        if (plan->guard.mask.words[i] != UINT64_MAX)
            rehearsal->launch.words[i] = snapshot_translate(snapshot, rehearsal->launch.words[i]);
    TRY(rehearsal, write_setting(rehearsal->loaded, &setting, rehearsal->stream));
}

enum case_fault rehearse(struct kernel *kernel, void *stream, int *error)
{
    const struct snapshot *snapshot = &kernel->snapshot;
    struct rehearsal rehearsal = {kernel,
                                  snapshot,
                                  &kernel->record.cases[snapshot->case_index],
                                  &kernel->loaded[snapshot->case_index],
                                  stream,
                                  .launch = snapshot->launch};
    TRY(&rehearsal, cu.StreamWaitEvent(stream, snapshot->is_taken, 0));
    TRY(&rehearsal, await_stream(kernel, stream));
    point_at_copies(&rehearsal);
    enum case_fault fault = compare(&rehearsal, 0);
    /* Scrambled indexes may well make two threads write one place. */
    if (!fault && rehearsal.rehearsed->plan.compares && compare_scrambled(&rehearsal) == FAULT_DIFFERS)
        fault = FAULT_DIFFERS;
    *error = rehearsal.error;
    return fault;
}
