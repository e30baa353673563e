#include "specializer/driver/account.h"

#include "common/base/files.h"
#include "patcher/unwind.h"
#include "specializer/driver/heat.h"
#include "specializer/driver/life.h"

#include <time.h>
#include <unistd.h>

enum { MAX_FRAMES = 32, DWARF_RCX = 2, SYSCALL_SIZE = 2 };

static struct times earlier;
static double counted_ns;                   /* the program's CPU time at the last sample */
static double fat_ns, library_ns, calls_ns; /* the last is at system calls, and in neither of the others */
static double sample_count, allocator_ns;
static struct value_map by_function, last_sample; /* the latter has its number */

/* By clone: the time in it and in what it called, as that would have been without later clones further in. */
static struct value_map beneath_ns;

void account_open(struct times covered)
{
    earlier = covered;
    counted_ns = covered.cpu_ns;
}

static void charge(const struct function *function, double ns)
{
    map_set(&by_function, function, map_get(&by_function, function) + ns);
}

/* A function that is only the way to a loop hands its time on to that. */
static void hand_on(const struct root *root)
{
    if (!root || !root->hidden || !root->heir)
        return;
    double ns = map_get(&by_function, root->function);
    if (ns > 0) {
        charge(root->heir->function, ns);
        charge(root->function, -ns);
    }
}

/* A trial times whole calls, so a clone's gain applies to the time in its callees too, at the speed that they
 * had then. */
static void credit_clones(const struct owner *frames, int depth, double ns)
{
    const struct clone *credited[MAX_FRAMES];
    for (int i = 0, count = 0; i < depth; i++) {
        bool counts = frames[i].clone;
        for (int outer = i + 1; outer < depth; outer++)
            counts = counts && (!frames[outer].clone ||
                                (frames[outer].root != frames[i].root &&
                                 !(frames[outer].clone->is_in_unit && frames[i].clone->is_in_unit)));
        if (!counts)
            continue;
        const struct clone *clone = frames[i].clone;
        double then_ns = ns;
        for (int inner = 0; inner < count; inner++)
            if (credited[inner]->live_at_ns > clone->live_at_ns)
                then_ns *= MAX(clone_speedup(credited[inner]), 1);
        map_set(&beneath_ns, clone, map_get(&beneath_ns, clone) + then_ns);
        credited[count++] = clone;
    }
}

static bool is_allocator(const struct function *function)
{
    for (enum runtime_function each = RUNTIME_malloc; function && each <= RUNTIME_free; each++)
        if (function->code.start == app_facts()->runtime[each])
            return true;
    return false;
}

static void add_sample(const struct roots *roots, const struct sample *sample, double ns)
{
    uint64_t addresses[MAX_FRAMES];
    struct owner frames[MAX_FRAMES];
    int depth = unwind_sample(sample, addresses, MAX_FRAMES);
    const struct owner *nearest = NULL; /* a stub, a harness or the vDSO counts for its caller */
    bool allocates = false;
    for (int i = 0; i < depth; i++) {
        frames[i] = heat_owner(roots, addresses[i]);
        allocates |= is_allocator(frames[i].function);
        nearest = nearest || !frames[i].function ? nearest : &frames[i];
    }
    credit_clones(frames, depth, ns);
    allocator_ns += allocates ? ns : 0;
    sample_count++;
    if (nearest) {
        charge(nearest->function, ns);
        map_set(&last_sample, nearest->function, sample_count);
        hand_on(nearest->root);
    }
    /* The instruction leaves its own end in RCX, and is run again if a signal cut it short. */
    bool is_at_call = sample->registers[DWARF_RCX] - sample->registers[DWARF_RIP] <= SYSCALL_SIZE;
    *(nearest && heat_is_fat(nearest->function) ? &fat_ns : is_at_call ? &calls_ns : &library_ns) += ns;
}

/* Until the compiler starts, only samples in fat code are kept. So the rest of that time went to libraries,
   or else to the clones of an earlier compiler. */
static double take_prelude(double ns, int count)
{
    const struct app_facts *facts = app_facts();
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    double sampled_ns = MIN(ns, GRACE_NS + (double)(facts->early_samples + count) * (double)tick.tv_nsec);
    *(facts->restarted || facts->forked ? &fat_ns : &library_ns) += ns - sampled_ns;
    return sampled_ns;
}

void account_add(const struct roots *roots, const struct sample *samples, int count, uint64_t cpu_ns)
{
    double ns = (double)cpu_ns - counted_ns;
    if (count <= 0 || ns <= 0)
        return;
    if (counted_ns == earlier.cpu_ns)
        ns = take_prelude(ns, count);
    counted_ns = (double)cpu_ns;
    for (int i = 0; i < count; i++)
        add_sample(roots, &samples[i], ns / count);
}

static double saved_by(const struct root *root, const struct clone *clone)
{
    if (clone_speedup(clone) <= 1)
        return 0;
    double by_time = map_get(&beneath_ns, clone) * (clone_speedup(clone) - 1);
    if (!clone->counts_hits || root->function->loop)
        return by_time;
    /* The times of a paced trial hold the caller's work too, so only their difference is the clone's.
       Otherwise the two estimates part where later calls are unlike those of the trial, and the lower is
       claimed. */
    double by_calls = (double)clone->hits * (clone->before.ns - clone->after.ns);
    return clone->is_paced ? by_calls : MIN(by_calls, by_time);
}

static void settle_root(struct root *root)
{
    struct account *account = &root->account;
    *account = (struct account){.cpu_ns = map_get(&by_function, root->function)};
    double before_ns = 0, after_ns = 0;
    FOR_LIST (clone, root->clones) {
        bool is_superseded = (*clone)->withdrawn_at_ns && root_head(root);
        account->saved_ns += saved_by(root, *clone);
        if (!is_superseded && clone_speedup(*clone) > 0) {
            double ns = 1 + map_get(&beneath_ns, *clone);
            before_ns += ns * clone_speedup(*clone);
            after_ns += ns;
        }
    }
    account->gain = after_ns > 0 ? before_ns / after_ns : 0;
}

/* The `index`th number of the program's file in /proc, counted from the end of its name if it has that. */
static double read_number(const char *file, int index)
{
    char *path = format("/proc/%d/%s", app_facts()->pid, file), *text = NULL;
    size_t size;
    const char *field = file_load(path, PAGE, &text, &size) < 0 ? NULL
                        : strchr(text, ')')                     ? strrchr(text, ')')
                                                                : text;
    for (int i = 0; field && i < index; i++)
        field = strchr(field + 1, ' ');
    double number = field ? strtod(field, NULL) : 0;
    free(text);
    free(path);
    return number;
}

/* Pages that were faulted in, beyond the most that the program has held at once. */
static double refaulted_bytes(void)
{
    enum { STAT_MINOR_FAULTS = 8 };
    char *path = format("/proc/%d/status", app_facts()->pid), *text = NULL;
    size_t size;
    const char *peak = file_load(path, 16 * PAGE, &text, &size) < 0 ? NULL : strstr(text, "VmHWM:");
    double bytes =
        peak ? read_number("stat", STAT_MINOR_FAULTS) * PAGE - 1024 * strtod(strchr(peak, ':') + 1, NULL) : 0;
    free(text);
    free(path);
    return MAX(bytes, 0);
}

/* The kernel's time is sampled where it returns: at system calls, and anywhere after a fault. */
static struct times split_time(void)
{
    enum { SCHEDSTAT_RUNNING = 0, SCHEDSTAT_WAITING = 1, STAT_SYSTEM_TICKS = 13 };
    double cpu_ns = fat_ns + library_ns + calls_ns;
    double kernel_ns = read_number("stat", STAT_SYSTEM_TICKS) * SECOND / (double)sysconf(_SC_CLK_TCK);
    kernel_ns = MIN(MAX(kernel_ns - earlier.kernel_ns, calls_ns), cpu_ns);
    double user_share = cpu_ns > calls_ns ? (cpu_ns - kernel_ns) / (cpu_ns - calls_ns) : 0;
    return (struct times){.cpu_ns = cpu_ns,
                          .fat_ns = fat_ns * user_share,
                          .library_ns = library_ns * user_share,
                          .kernel_ns = kernel_ns,
                          .allocator_ns = allocator_ns,
                          .refaulted_bytes = refaulted_bytes(),
                          .overhead_ns = world.budget.harm_ns,
                          .compiler_ns = world.budget.spent_ns + world.budget.last.own_cpu_ns,
                          .crowding = read_number("schedstat", SCHEDSTAT_WAITING) /
                                      MAX(read_number("schedstat", SCHEDSTAT_RUNNING), 1)};
}

struct times account_settle(const struct roots *roots)
{
    struct times times = split_time();
    FOR_ROOTS (root, roots)
        hand_on(root);
    FOR_ROOTS (root, roots) {
        settle_root(root);
        times.saved_ns += root->account.saved_ns;
    }
    return times;
}

const struct value_map *account_by_function(void)
{
    return &by_function;
}

bool account_has_cooled(const struct root *root)
{
    enum { TELLING_SAMPLES = 5 }; /* chance withholds so many once in 150 times */
    double share = root->account.cpu_ns / MAX(counted_ns - earlier.cpu_ns, 1);
    return share * (sample_count - map_get(&last_sample, root->function)) >= TELLING_SAMPLES;
}
