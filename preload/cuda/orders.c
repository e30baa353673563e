/* What takes too long for a launch is done by a passing thread, on a stream of its own. */
#include "preload/cuda/kernel.h"

#include <pthread.h>

enum { POLL_NS = 100 * US, INPUT_PTX = 1, TOO_LARGE = -1 };

void case_fail(struct kernel_case *failed, enum case_fault fault, int error)
{
    failed->progress.fault = fault;
    failed->progress.error = error;
    failed->progress.stage = CASE_FAILED;
}

int await_stream(struct kernel *kernel, void *stream)
{
    int error = DRIVER_NOT_READY;
    while (kernel_is_alive(kernel) && (error = cu.StreamQuery(stream)) == DRIVER_NOT_READY)
        nap(POLL_NS);
    return error;
}

int write_setting(struct loaded_case *loaded, const struct clone_setting *setting, void *stream)
{
    return cu.MemcpyAsync(loaded->setting, (uint64_t)setting, sizeof *setting, stream);
}

static void fetch(struct kernel *kernel, void *stream)
{
    struct kernel_head *head = &kernel->record.head;
    head->parcel = head->parcel ? head->parcel : (uint64_t)map_zeros(PARCEL_SIZE);
    bool has_come = head->parcel && kernel->ir_size <= PARCEL_SIZE &&
                    !cu.MemcpyAsync(head->parcel, kernel->ir, kernel->ir_size, stream) &&
                    !await_stream(kernel, stream);
    head->parcel_size = has_come ? kernel->ir_size : 0;
}

/* Replaces the PTX in the parcel by its machine code. */
static void compile(struct kernel *kernel)
{
    struct kernel_head *head = &kernel->record.head;
    void *link = NULL, *code = NULL;
    size_t size = 0;
    int error = cu.LinkCreate(0, NULL, NULL, &link);
    error = error ? error
                  : cu.LinkAddData(link, INPUT_PTX, pointer_to(head->parcel), head->parcel_size, "", 0, NULL,
                                   NULL);
    error = error ? error : cu.LinkComplete(link, &code, &size);
    error = error || size <= PARCEL_SIZE ? error : TOO_LARGE;
    if (error)
        case_fail(&kernel->record.cases[head->case_count - 1], FAULT_DRIVER, error);
    else
        __builtin_memcpy(pointer_to(head->parcel), code, size);
    if (link)
        cu.LinkDestroy(link);
    head->order = error ? ORDER_NONE : ORDER_PLACE;
}

/* Points the clone at the program's own variables. */
static int make_ready(struct kernel *kernel, size_t index, void *stream)
{
    struct kernel_case *ready = &kernel->record.cases[index];
    struct clone_setting setting = {0};
    copy_bytes(setting.variables, kernel->loaded[index].variables, sizeof setting.variables);
    int error = write_setting(&kernel->loaded[index], &setting, stream);
    error = error ? error : await_stream(kernel, stream);
    if (!error)
        ready->progress.stage = ready->plan.trial_launches ? CASE_ON_TRIAL : CASE_READY;
    return error;
}

static void bind(struct kernel *kernel, void *stream)
{
    size_t index = kernel->record.head.case_count - 1;
    struct kernel_case *planned = &kernel->record.cases[index];
    int error = 0;
    for (size_t i = 0; !error && i < planned->plan.variable_count; i++)
        error = cu.MemcpyAsync((uint64_t)&kernel->loaded[index].variables[i],
                               kernel->ir + sizeof(struct device_ir) +
                                   planned->plan.variables[i].index * sizeof(uint64_t),
                               sizeof(uint64_t), stream);
    error = error ? error : await_stream(kernel, stream);
    if (!error && planned->plan.rehearses)
        planned->progress.stage = CASE_LOADED;
    else if (error || (error = make_ready(kernel, index, stream)))
        case_fail(planned, FAULT_DRIVER, error);
}

static void hold_rehearsal(struct kernel *kernel, void *stream)
{
    int index = kernel->snapshot.case_index, error = 0;
    enum case_fault fault = rehearse(kernel, stream, &error);
    if (kernel_has_context(kernel))
        snapshot_drop(kernel, stream);
    kernel->snapshot.saved = 0;
    if (!await_stream(kernel, stream))
        cu.MemPoolTrimTo(kernel->pool, 0);
    if (error || fault || (error = make_ready(kernel, index, stream)))
        case_fail(&kernel->record.cases[index], error ? FAULT_DRIVER : fault, error);
}

static void do_order(struct kernel *kernel, void *stream)
{
    struct kernel_head *head = &kernel->record.head;
    if (kernel->snapshot.saved) {
        hold_rehearsal(kernel, stream);
    } else if (head->order == ORDER_LOAD) {
        compile(kernel);
    } else if (head->order == ORDER_FETCH || head->order == ORDER_BIND) {
        (head->order == ORDER_FETCH ? fetch : bind)(kernel, stream);
        head->order = ORDER_NONE;
    }
}

/* One kernel at a time, so that the driver never compiles or rehearses for us in two threads. */
static void *serve_kernel(void *argument)
{
    static _Atomic bool is_anyones_turn;
    struct kernel *kernel = argument;
    void *stream = NULL;
    bool has_turn = false;
    while (!kernel->is_retired && !(has_turn = !atomic_exchange(&is_anyones_turn, true)))
        nap(POLL_NS);
    cu.ThreadExchangeStreamCaptureMode(&(int){CAPTURE_RELAXED});
    if (has_turn && !cu.CtxSetCurrent(kernel->context) && kernel_is_alive(kernel) &&
        !cu.StreamCreate(&stream, STREAM_NON_BLOCKING)) {
        do_order(kernel, stream);
        if (kernel_has_context(kernel))
            cu.StreamDestroy(stream);
    }
    if (has_turn)
        is_anyones_turn = false;
    kernel->has_thread = false;
    return NULL;
}

void orders_start(struct kernel *kernel)
{
    if (atomic_exchange(&kernel->has_thread, true))
        return;
    pthread_t thread;
    uint64_t mask = block_signals();
    if (pthread_create(&thread, NULL, serve_kernel, kernel))
        kernel->has_thread = false;
    else
        pthread_detach(thread);
    restore_signals(mask);
}
