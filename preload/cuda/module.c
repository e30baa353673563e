/* Puts a clone's module into the context. The driver then waits for all the kernels that are running, and
   lets no launch through meanwhile. If one of them waited for the host, the program would hang. So this is
   done by a launching thread, and only once its stream and all such kernels have come to their end. */
#include "preload/cuda/kernel.h"

enum { POLL_NS = 50 * US, DRAIN_NS = 30 * MS, DRAIN_LAUNCHES = 6, EVENT_UNTIMED = 2 };

/* One event cannot follow a kernel in two streams at once. */
static _Atomic bool has_lost_a_waiter;

void waiter_note_launch(struct kernel *kernel, void *stream)
{
    int mode = CAPTURE_RELAXED;
    void *event = kernel->has_ended;
    cu.ThreadExchangeStreamCaptureMode(&mode);
    if ((event ? atomic_exchange(&kernel->last_stream, stream) != stream && cu.EventQuery(event)
               : cu.EventCreate(&event, EVENT_UNTIMED)) ||
        cu.EventRecord(event, stream))
        has_lost_a_waiter = true;
    kernel->last_stream = stream;
    kernel->has_ended = event;
    cu.ThreadExchangeStreamCaptureMode(&mode);
}

static bool is_quiet(const struct kernel *kernel)
{
    size_t index = 0;
    for (const struct kernel *other; (other = kernels_next(&index));)
        if (other->context_id == kernel->context_id && other->has_ended && cu.EventQuery(other->has_ended))
            return false;
    return !has_lost_a_waiter && !cu.EventQuery(kernel->drained);
}

/* Only a clone that is likely to gain is worth a wait. */
static bool await_quiet(struct kernel *kernel, void *stream)
{
    if ((!kernel->drained && cu.EventCreate(&kernel->drained, EVENT_UNTIMED)) ||
        cu.EventRecord(kernel->drained, stream))
        return false;
    uint64_t deadline =
        monotonic_ns() + (kernel->tally->is_promising
                              ? DRAIN_NS + (uint64_t)(DRAIN_LAUNCHES * kernel->tally->original_ns)
                              : POLL_NS);
    bool has_come;
    while (!(has_come = is_quiet(kernel)) && monotonic_ns() < deadline)
        nap(POLL_NS);
    return has_come;
}

/* The driver loads each function when it is first asked for, so all are asked for now. */
static int load(struct kernel *kernel, const struct case_plan *plan, struct loaded_case *loaded)
{
    const struct {
        void **function;
        const char *name;
    } functions[] = {{&loaded->clone, CLONE_KERNEL},
                     {&loaded->checked, CHECKED_KERNEL},
                     {&loaded->hash, "autojit_hash"},
                     {&loaded->scramble, "autojit_scramble"}};
    int carveout = 0, shared_bytes = (int)plan->guard.value.shared_bytes;
    int error = cu.ModuleLoadData(&loaded->module, pointer_to(kernel->record.head.parcel));
    error = error ? error : cu.FuncGetAttribute(&carveout, FUNCTION_CARVEOUT, kernel->function);
    for (size_t i = 0; !error && i < COUNT_OF(functions); i++) {
        error = cu.ModuleGetFunction(functions[i].function, loaded->module, functions[i].name);
        error = error ? error : cu.FuncSetAttribute(*functions[i].function, FUNCTION_CARVEOUT, carveout);
        if (!error && shared_bytes)
            error = cu.FuncSetAttribute(*functions[i].function, FUNCTION_DYNAMIC_SHARED, shared_bytes);
    }
    for (size_t i = 0; !error && i < plan->variable_count; i++) {
        struct text name = TEXT(64);
        text_add(&name, CLONE_MIRROR);
        text_add_number(&name, i);
        if (plan->variables[i].is_mirrored)
            error = cu.ModuleGetGlobal(&loaded->mirrors[i], NULL, loaded->module, name.bytes);
    }
    error = error ? error : cu.ModuleGetGlobal(&loaded->findings, NULL, loaded->module, "autojit_findings");
    return error ? error : cu.ModuleGetGlobal(&loaded->setting, NULL, loaded->module, "autojit_setting");
}

void module_place(struct kernel *kernel, void *stream)
{
    struct kernel_head *head = &kernel->record.head;
    uint64_t launches = kernel->tally->launches;
    if (launches < kernel->next_place)
        return;
    if (!await_quiet(kernel, stream)) {
        kernel->next_place = launches + launches / 4;
        return;
    }
    struct kernel_case *planned = &kernel->record.cases[head->case_count - 1];
    int error = load(kernel, &planned->plan, &kernel->loaded[head->case_count - 1]);
    if (error)
        case_fail(planned, FAULT_DRIVER, error);
    head->order = error ? ORDER_NONE : ORDER_BIND;
}
