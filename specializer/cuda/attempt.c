#include "specializer/cuda/attempt.h"

#include "common/base/options.h"
#include "common/protocol/cuda_format.h"
#include "patcher/app.h"
#include "specializer/cache/cache.h"
#include "specializer/cuda/compile.h"
#include "specializer/cuda/lift.h"
#include "specializer/model/tunables.h"
#include "specializer/policy/verdict.h"

#include <inttypes.h>
#include <unistd.h>

/* What the cache keeps of a case, before its PTX. */
struct kept_case {
    struct case_plan plan;
    struct clone clone;
    struct refusal why; /* it is not live */
};

struct attempt {
    const struct function *function;
    const struct order *order;
    struct kernel_tally tally;
    struct kernel_record record;
    struct bytes device_ir;
    struct store_key identity;
    struct kept_case made;
    char *ptx;
};

#define IN_RECORD(attempt, field) ((attempt)->tally.record + offsetof(struct kernel_record, field))
#define IN_CASE(attempt, field)                                                                   \
    (IN_RECORD(attempt, cases) + (attempt)->record.head.case_count * sizeof(struct kernel_case) + \
     offsetof(struct kernel_case, field))

static uint64_t read_word(uint64_t address)
{
    uint64_t value = 0;
    if (app_read(address, &value, sizeof value))
        _exit(EXIT_FAILURE); /* the program has ended */
    return value;
}

static void write_word(uint64_t address, uint64_t value)
{
    app_write(address, &value, sizeof value);
}

static uint64_t read_misses(const struct attempt *attempt)
{
    return read_word(attempt->order->kernel_tally + offsetof(struct kernel_tally, misses));
}

/* Each step waits for the program's next launch, which may be far off. */
static void pause_since(uint64_t since_ns)
{
    sleep_ns(MIN(KERNEL_POLL_NS + (now_ns() - since_ns) / 64, SLOW_POLL_NS));
}

static void give_order(const struct attempt *attempt, enum kernel_order order)
{
    write_word(IN_RECORD(attempt, head.order), order);
    for (uint64_t since_ns = now_ns(); read_word(IN_RECORD(attempt, head.order));)
        pause_since(since_ns);
}

static void fetch(struct attempt *attempt)
{
    const struct kernel_head *head = &attempt->record.head;
    give_order(attempt, ORDER_FETCH);
    app_read(attempt->tally.record, &attempt->record, sizeof attempt->record);
    size_t size = MIN(head->parcel_size, PARCEL_SIZE);
    uint8_t *bytes = allocate(size + 1, 1);
    attempt->device_ir = (struct bytes){bytes, app_read(head->parcel, bytes, size) ? 0 : size};

    /* The addresses of variables differ from run to run. */
    const struct device_ir *header = (const void *)bytes;
    size_t start =
        size >= sizeof *header ? MIN(size, sizeof *header + header->variable_count * sizeof(uint64_t)) : 0;
    attempt->identity = store_hash(
        store_hash((struct store_key){head->driver_version, head->processors}, bytes + start, size - start),
        head->name, strlen(head->name));
}

/* Looks for a case that would take one of the recent launches. */
static bool recall(struct attempt *attempt)
{
    const struct launch *missed[RECENT_LAUNCHES];
    size_t count = launches_missed(&attempt->record, missed);
    for (unsigned slot = 0; slot < MAX_KERNEL_CASES; slot++) {
        size_t size = 0;
        char *blob = cache_get_kernel(attempt->identity, slot, &size);
        const struct kept_case *kept = (const void *)blob;
        for (size_t i = 0; size > sizeof *kept && i < count; i++)
            if (launch_passes(missed[i], &kept->plan.guard, COUNT_OF(missed[i]->words))) {
                attempt->made = *kept;
                attempt->made.clone.cached = true;
                attempt->made.clone.compile_ns = attempt->made.plan.rehearses =
                    attempt->made.plan.trial_launches = 0;
                attempt->ptx = format("%.*s", (int)(size - sizeof *kept), blob + sizeof *kept);
                free(blob);
                return true;
            }
        free(blob);
    }
    return false;
}

static void keep(const struct attempt *attempt)
{
    size_t size = sizeof attempt->made + strlen(attempt->ptx) + 1;
    char *blob = allocate(size, 1);
    memcpy(blob, &attempt->made, sizeof attempt->made);
    memcpy(blob + sizeof attempt->made, attempt->ptx, size - sizeof attempt->made);
    cache_put_kernel(attempt->function, attempt->identity, (struct bytes){(uint8_t *)blob, size});
    free(blob);
}

static enum life_event compile(struct attempt *attempt, struct refusal *why)
{
    static struct launch_facts facts;
    const struct order *order = attempt->order;
    struct kept_case *made = &attempt->made;
    uint64_t start_ns = now_ns();
    made->plan = (struct case_plan){.rehearses = options.rehearse,
                                    .compares = true,
                                    .trial_launches = !options.trial ? 0
                                                      : attempt->tally.original_ns < BRIEF_KERNEL_NS
                                                          ? MAX_TRIAL_LAUNCHES
                                                          : KERNEL_TRIAL_LAUNCHES};
    LLVMValueRef kernel = kernel_lift(attempt->device_ir, attempt->record.head.name, &made->plan, why);
    if (!kernel)
        return EVENT_REFUSED;
    if (!facts_choose(&facts, kernel, &attempt->record, config_hot(attempt->function->name),
                      order->listed ? 1 : LEAST_KERNEL_LAUNCHES / 4))
        return EVENT_CHANGED;
    bool unrolls_far = !order->variant.settings[KNOB_UNROLL];
    if (!kernel_specialize(kernel, &facts, unrolls_far) && !order->listed && order->purpose != PURPOSE_TUNE) {
        refuse(why, REASON_NOTHING_STABLE, "%s", "");
        return EVENT_REFUSED;
    }
    attempt->ptx = kernel_finish(kernel, &facts);
    made->plan.guard = facts.guard;
    memcpy(made->clone.guards, facts.text, sizeof facts.text);
    (void)snprintf(made->clone.variant, sizeof made->clone.variant, "%s",
                   unrolls_far ? "default" : "less-unrolling");
    made->clone.compile_ns = now_ns() - start_ns;
    made->clone.code.end = strlen(attempt->ptx);
    root_log(attempt->function, "compiled to PTX in %" PRIu64 " ms", made->clone.compile_ns / MS);
    return made->clone.code.end < PARCEL_SIZE || refuse(why, REASON_TOO_LARGE, "%s", "") ? EVENT_DONE
                                                                                         : EVENT_REFUSED;
}

/* The guard is in place before the case counts, so no launch sees half of it. */
static void post(const struct attempt *attempt, enum case_verdict verdict)
{
    app_write(IN_CASE(attempt, plan), &attempt->made.plan, sizeof attempt->made.plan);
    write_word(IN_CASE(attempt, verdict), verdict);
    write_word(IN_RECORD(attempt, head.case_count), attempt->record.head.case_count + 1);
    if (verdict == CASE_OFF)
        return;
    app_write(attempt->record.head.parcel, attempt->ptx, strlen(attempt->ptx) + 1);
    write_word(IN_RECORD(attempt, head.parcel_size), strlen(attempt->ptx) + 1);
    give_order(attempt, ORDER_LOAD);
}

/* False if the program has gone on to other values. */
static bool follow(const struct attempt *attempt, struct case_progress *progress)
{
    static const char *const news[] = {[CASE_LOADED] = "loaded by the driver",
                                       [CASE_REHEARSING] = "its buffers are being copied",
                                       [CASE_ON_TRIAL] = "on trial",
                                       [CASE_FAILED] = NULL};
    uint64_t stage = CASE_PLANNED, misses = 0, since_ns = 0;
    while (stage < CASE_READY) {
        uint64_t next = MIN(read_word(IN_CASE(attempt, progress.stage)), CASE_FAILED);
        if (next != stage) {
            stage = next, misses = read_misses(attempt), since_ns = now_ns();
            if (news[stage])
                root_log(attempt->function, "%s", news[stage]);
        } else if (stage != CASE_REHEARSING &&
                   read_misses(attempt) - misses >
                       (stage == CASE_LOADED ? 2 * RECENT_LAUNCHES : KERNEL_QUEUE_LENGTH)) {
            return false;
        } else {
            pause_since(since_ns);
        }
    }
    return app_read(IN_CASE(attempt, progress), progress, sizeof *progress) == 0;
}

static bool explain_fault(const struct case_progress *progress, struct refusal *why)
{
    static const enum reason reasons[] = {[FAULT_DRIVER] = REASON_DRIVER_FAILED,
                                          [FAULT_MEMORY] = REASON_NO_GPU_MEMORY,
                                          [FAULT_STRAYS] = REASON_STRAYS,
                                          [FAULT_VARIES] = REASON_VARIES,
                                          [FAULT_DIFFERS] = REASON_DIFFERS};
    if (progress->fault == FAULT_DRIVER)
        return refuse(why, REASON_DRIVER_FAILED, "error %d", (int)progress->error);
    return !progress->fault || refuse(why, reasons[MIN(progress->fault, FAULT_DIFFERS)], "%s", "");
}

static void judge(struct kept_case *made, const struct case_progress *progress)
{
    struct clone *clone = &made->clone;
    unsigned count = made->plan.trial_launches;
    clone->before = clone->after = (struct cost){0, {-1, -1, -1, -1}};
    clone->rehearsals = progress->rehearsals;
    if (count && !verdict_on_launches(progress, count, &clone->before.ns, &clone->after.ns) && !options.eager)
        refuse(&made->why, REASON_NOT_FASTER, "%s", "");
}

enum life_event kernel_attempt(const struct function *function, const struct order *order,
                               struct outcome *outcome)
{
    static struct attempt attempt;
    static struct case_progress progress;
    struct kept_case *made = &attempt.made;
    attempt = (struct attempt){.function = function, .order = order};
    app_read(order->kernel_tally, &attempt.tally, sizeof attempt.tally);
    fetch(&attempt);
    enum life_event event = recall(&attempt) ? EVENT_DONE : compile(&attempt, &outcome->why);
    if (event != EVENT_DONE)
        return event;
    made->clone.tallies = IN_CASE(&attempt, progress.hits);
    post(&attempt, made->why.reason ? CASE_OFF : CASE_UNDECIDED);
    if (made->why.reason) {
        outcome->why = made->why;
        return EVENT_SERVED;
    }
    event = !follow(&attempt, &progress)              ? EVENT_CHANGED
            : explain_fault(&progress, &outcome->why) ? EVENT_DONE
                                                      : EVENT_REFUSED;
    if (event == EVENT_DONE && !made->clone.cached)
        judge(made, &progress);
    write_word(IN_CASE(&attempt, verdict), event == EVENT_DONE && !made->why.reason ? CASE_LIVE : CASE_OFF);
    if (event == EVENT_DONE) {
        outcome->clone = made->clone;
        outcome->why = made->why;
        if (!made->clone.cached)
            keep(&attempt);
    }
    return event;
}
