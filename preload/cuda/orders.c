/* What takes too long for a launch is done by a passing thread, on a stream of its own. */
#include "preload/cuda/kernel.h"

#include <pthread.h>

enum { POLL_NS = 100 * US, INPUT_PTX = 1, GIVEN_UP = -1 };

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
    uint64_t address = 0;
    int error = cu.ModuleGetGlobal(&address, NULL, loaded->module, "autojit_setting");
    return error ? error : cu.MemcpyAsync(address, (uint64_t)setting, sizeof *setting, stream);
}

int prepare_function(struct kernel *kernel, void *function, uint32_t shared_bytes)
{
    int carveout = 0, error = cu.FuncGetAttribute(&carveout, FUNCTION_CARVEOUT, kernel->function);
    error = error ? error : cu.FuncSetAttribute(function, FUNCTION_CARVEOUT, carveout);
    return error || !shared_bytes ? error
                                  : cu.FuncSetAttribute(function, FUNCTION_DYNAMIC_SHARED, (int)shared_bytes);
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

/* Compiling is a step of its own, since the program's launches wait while a module is being loaded. */
static int load_module(struct kernel *kernel, void **module)
{
    const struct kernel_head *head = &kernel->record.head;
    void *link = NULL, *code = NULL;
    size_t size = 0;
    int error = cu.LinkCreate(0, NULL, NULL, &link);
    if (error)
        return error;
    error = cu.LinkAddData(link, INPUT_PTX, pointer_to(head->parcel), head->parcel_size, "", 0, NULL, NULL);
    error = error ? error : cu.LinkComplete(link, &code, &size);
    error = error ? error : kernel_is_alive(kernel) ? cu.ModuleLoadData(module, code) : GIVEN_UP;
    cu.LinkDestroy(link);
    return error;
}

static int find_variables(struct kernel *kernel, const struct case_plan *plan, struct loaded_case *loaded,
                          void *stream)
{
    int error = 0;
    for (size_t i = 0; !error && i < plan->variable_count; i++) {
        struct text name = TEXT(64);
        text_add(&name, CLONE_MIRROR);
        text_add_number(&name, i);
        uint64_t entry = kernel->ir + sizeof(struct device_ir) + plan->variables[i].index * sizeof(uint64_t);
        error = cu.MemcpyAsync((uint64_t)&loaded->variables[i], entry, sizeof(uint64_t), stream);
        if (!error && plan->variables[i].is_mirrored)
            error = cu.ModuleGetGlobal(&loaded->mirrors[i], NULL, loaded->module, name.bytes);
    }
    return error ? error : await_stream(kernel, stream);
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

static void load(struct kernel *kernel, void *stream)
{
    size_t index = kernel->record.head.case_count - 1;
    struct kernel_case *planned = &kernel->record.cases[index];
    struct loaded_case *loaded = &kernel->loaded[index];
    int error = load_module(kernel, &loaded->module);
    error = error ? error : cu.ModuleGetFunction(&loaded->clone, loaded->module, CLONE_KERNEL);
    error = error ? error : prepare_function(kernel, loaded->clone, planned->plan.guard.value.shared_bytes);
    error = error ? error : find_variables(kernel, &planned->plan, loaded, stream);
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
        snapshot_drop(&kernel->snapshot, stream);
    kernel->snapshot.saved = 0;
    if (error || fault || (error = make_ready(kernel, index, stream)))
        case_fail(&kernel->record.cases[index], error ? FAULT_DRIVER : fault, error);
}

static void *serve_kernel(void *argument)
{
    struct kernel *kernel = argument;
    struct kernel_head *head = &kernel->record.head;
    void *stream = NULL;
    cu.ThreadExchangeStreamCaptureMode(&(int){CAPTURE_RELAXED});
    if (!cu.CtxSetCurrent(kernel->context) && kernel_is_alive(kernel) &&
        !cu.StreamCreate(&stream, STREAM_NON_BLOCKING)) {
        if (kernel->snapshot.saved) {
            hold_rehearsal(kernel, stream);
        } else if (head->order) {
            (head->order == ORDER_FETCH ? fetch : load)(kernel, stream);
            head->order = ORDER_NONE;
        }
        if (kernel_has_context(kernel))
            cu.StreamDestroy(stream);
    }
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
