/* The hooks that the plugin has put in front of the CUDA runtime. They send each launch to the original or to
 * a clone. */
#include "preload/calls/life.h"
#include "preload/cuda/kernel.h"
#include "preload/keeper/keeper.h"
#include "preload/process/process.h"

#define EXPORTED __attribute__((visibility("default")))

enum { YIELD_NS = 100 * US, LONGEST_YIELD_NS = 50 * MS, ALL_YIELDS_NS = 3 * (uint64_t)SECOND / 2 };

enum { BRIEF_NS = 30 * US, UNWATCHED_LAUNCHES = 16 }; /* with the next a prime, so any cycle is seen whole */

typedef int runtime_launch(const void *stub, struct dimensions grid, struct dimensions block,
                           void **arguments, size_t shared_bytes, void *stream);

struct request_to_launch {
    const void *stub;
    struct dimensions grid, block;
    void **arguments;
    size_t shared_bytes;
    void *stream, *driver_stream;
    const struct cuda_site *site;
};

static int run_original(const struct request_to_launch *request)
{
    return ((runtime_launch *)request->site->function)(request->stub, request->grid, request->block,
                                                       request->arguments, request->shared_bytes,
                                                       request->stream);
}

/* Whatever the driver has against the launch, the runtime then says it of the original. */
static bool run_clone(struct kernel *kernel, int index, const struct launch *launch,
                      const struct request_to_launch *request)
{
    struct kernel_case *chosen = &kernel->record.cases[index];
    const struct loaded_case *loaded = &kernel->loaded[index];
    int limit = 0; /* the program may have lowered it since */
    if (launch->shared_bytes && (cu.FuncGetAttribute(&limit, FUNCTION_DYNAMIC_SHARED, kernel->function) ||
                                 launch->shared_bytes > (uint32_t)limit))
        return false;
    for (size_t i = 0; i < chosen->plan.variable_count; i++)
        if (loaded->mirrors[i] && cu.MemcpyAsync(loaded->mirrors[i], loaded->variables[i],
                                                 chosen->plan.variables[i].size, request->driver_stream))
            return false;
    if (launch_function(loaded->clone, launch, request->grid, request->arguments, request->driver_stream))
        return false;
    chosen->progress.hits++;
    return true;
}

static void read_launch(const struct kernel *kernel, const struct request_to_launch *request,
                        struct launch *launch)
{
    const struct kernel_head *head = &kernel->record.head;
    for (size_t i = 0; i < kernel->words; i++)
        launch->words[i] = 0;
    copy_bytes(launch->block, &request->block, sizeof launch->block);
    launch->shared_bytes = request->shared_bytes;
    for (size_t i = 0; i < head->parameter_count; i++)
        __builtin_memcpy(launch->parameters + head->offsets[i], request->arguments[i], head->sizes[i]);
}

/* A later case may be more general than one that was given up, so the newest comes first. */
static int find_case(const struct kernel *kernel, const struct launch *launch)
{
    int found = NO_CASE;
    for (int i = (int)kernel->record.head.case_count; i-- > 0;) {
        const struct kernel_case *candidate = &kernel->record.cases[i];
        if ((found == NO_CASE || candidate->verdict == CASE_LIVE) &&
            launch_passes(launch, &candidate->plan.guard, kernel->words)) {
            found = i;
            if (candidate->verdict != CASE_OFF)
                break;
        }
    }
    return found;
}

static bool is_at(const struct kernel *kernel, int index, enum case_stage stage)
{
    const struct kernel_case *candidate = kernel->record.cases + (index == NO_CASE ? 0 : index);
    return index != NO_CASE && candidate->verdict == CASE_UNDECIDED && candidate->progress.stage == stage;
}

static void follow_order(struct kernel *kernel, void *stream)
{
    if (kernel->record.head.order == ORDER_PLACE)
        module_place(kernel, stream);
    if (kernel->record.head.order && kernel->record.head.order != ORDER_PLACE)
        orders_start(kernel);
}

/* The driver queues a thousand launches, and a clone can replace none that is queued. So while one is being
   made, a thread that is far ahead of the GPU goes no further ahead. It never waits for an empty queue. */
static void yield_to_clone(struct kernel *kernel, void *stream)
{
    static _Atomic uint64_t yielded_ns;
    if (!kernel->tally->is_promising || !timing_is_ahead(kernel))
        return;
    uint64_t start = monotonic_ns(), waited_ns = 0;
    while (yielded_ns < ALL_YIELDS_NS && waited_ns < LONGEST_YIELD_NS && keeper_state() == KEEPER_RUNNING &&
           kernel->tally->is_promising && timing_is_ahead(kernel)) {
        nap(YIELD_NS);
        timing_collect(kernel);
        follow_order(kernel, stream);
        waited_ns = monotonic_ns() - start;
    }
    yielded_ns += waited_ns;
}

/* In the order ABBA, so that neither arm always gets the same half of a pair of launches. */
static int choose_arm(struct kernel *kernel, int index)
{
    unsigned begun = kernel->loaded[index].begun;
    return begun < 2 * kernel->record.cases[index].plan.trial_launches ? (int)((begun + 1) / 2 % 2) : -1;
}

/* A launch that gets more than its guards: it may be timed, copied, or part of a trial. */
static int run_attended(struct kernel *kernel, int index, const struct launch *launch,
                        const struct request_to_launch *request)
{
    void *stream = request->driver_stream;
    timing_collect(kernel);
    follow_order(kernel, stream);
    yield_to_clone(kernel, stream);
    if (is_at(kernel, index, CASE_LOADED) && !kernel->has_thread) {
        kernel->snapshot = (struct snapshot){.case_index = index, .launch = *launch, .grid = request->grid};
        if (snapshot_take(kernel, index, stream))
            orders_start(kernel);
    }
    int arm = is_at(kernel, index, CASE_ON_TRIAL) ? choose_arm(kernel, index) : -1;
    struct pending_launch *pending = arm >= 0 || timing_is_due(kernel) ? timing_begin(kernel, stream) : NULL;
    bool is_live = index != NO_CASE && kernel->record.cases[index].verdict == CASE_LIVE;
    bool wants_clone = is_live || (pending && arm == 1);
    bool has_run = wants_clone && run_clone(kernel, index, launch, request);
    int error = has_run ? 0 : run_original(request);
    if (pending && !error && has_run == wants_clone) {
        pending->case_index = index;
        pending->arm = arm;
        pending->blocks = (double)request->grid.x * request->grid.y * request->grid.z;
        timing_end(kernel, pending, stream);
        if (arm >= 0)
            kernel->loaded[index].begun++;
    }
    return error;
}

/* A graph keeps the original, since the program may read or change its nodes' arguments. */
static bool is_capturing(void *stream)
{
    int status = 0;
    return cu.StreamIsCapturing(stream, &status) || status;
}

static bool needs_each_launch(const struct kernel *kernel)
{
    for (size_t i = 0; i < kernel->record.head.case_count; i++)
        if (kernel->record.cases[i].verdict != CASE_OFF)
            return true;
    return kernel->may_wait;
}

static int run_known(struct kernel *kernel, const struct request_to_launch *request)
{
    struct launch launch;
    struct kernel_tally *tally = kernel->tally;
    bool may_have_cases = kernel->record.head.has_ir && kernel->record.head.fits;
    if (may_have_cases)
        read_launch(kernel, request, &launch);
    int index = may_have_cases ? find_case(kernel, &launch) : NO_CASE, error;
    bool is_live = index != NO_CASE && kernel->record.cases[index].verdict == CASE_LIVE;
    bool is_ours = !atomic_exchange(&kernel->is_taken, true);
    tally->launches += is_ours;
    bool is_attended =
        is_ours && (timing_is_due(kernel) || tally->is_promising || kernel->record.head.order ||
                    (index != NO_CASE && kernel->record.cases[index].verdict == CASE_UNDECIDED));
    if (is_attended && !is_capturing(request->driver_stream)) {
        /* Otherwise our calls would spoil a capture on another stream. */
        int mode = CAPTURE_RELAXED;
        cu.ThreadExchangeStreamCaptureMode(&mode);
        error = run_attended(kernel, index, &launch, request);
        cu.ThreadExchangeStreamCaptureMode(&mode);
    } else {
        error = is_live && !is_capturing(request->driver_stream) && run_clone(kernel, index, &launch, request)
                    ? 0
                    : run_original(request);
    }
    if (is_ours && !error && index == NO_CASE) {
        if (may_have_cases)
            __builtin_memcpy(&kernel->record.recent[tally->misses % RECENT_LAUNCHES], &launch,
                             kernel->words * sizeof *launch.words);
        tally->misses++;
    }
    /* Where the launch is most of the cost, even a look at it shows. */
    if (is_ours && tally->original_ns > 0 && tally->original_ns < BRIEF_NS && !tally->is_promising &&
        !needs_each_launch(kernel))
        kernel->unwatched = UNWATCHED_LAUNCHES;
    if (is_ours)
        kernel->is_taken = false;
    return error;
}

static int run(const struct request_to_launch *request)
{
    life_start();
    if (process.silent || request->shared_bytes > UINT32_MAX || kernels_let_pass(request->stub))
        return run_original(request);
    struct kernel *kernel = kernels_find(request->stub);
    int error = kernel && (request->arguments || !kernel->record.head.parameter_count)
                    ? run_known(kernel, request)
                    : run_original(request);
    if (!error && !kernel)
        kernel = kernels_add(request->stub, request->site);
    if (!error && kernel && kernel->may_wait && !is_capturing(request->driver_stream))
        waiter_note_launch(kernel, request->driver_stream);
    return error;
}

// NOLINTBEGIN(misc-use-internal-linkage)
EXPORTED int autojit_cuda_launch(const void *stub, struct dimensions grid, struct dimensions block,
                                 void **arguments, size_t shared_bytes, void *stream,
                                 const struct cuda_site *site)
{
    return run(&(struct request_to_launch){stub, grid, block, arguments, shared_bytes, stream, stream, site});
}

/* For code that was built with a default stream for each thread. */
EXPORTED int autojit_cuda_launch_threaded(const void *stub, struct dimensions grid, struct dimensions block,
                                          void **arguments, size_t shared_bytes, void *stream,
                                          const struct cuda_site *site)
{
    return run(&(struct request_to_launch){stub, grid, block, arguments, shared_bytes, stream,
                                           stream ? stream : pointer_to(STREAM_PER_THREAD), site});
}

EXPORTED int autojit_cuda_reset(const struct cuda_site *site)
{
    kernels_retire_current();
    return ((int (*)(void))site->function)();
}
// NOLINTEND(misc-use-internal-linkage)
