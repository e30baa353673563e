/* The kernels that the program has launched. */
#include "preload/cuda/kernel.h"
#include "preload/keeper/keeper.h"
#include "preload/process/process.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/param.h>

int __cxa_atexit(void (*function)(void *), void *argument, void *object);

/* Apart from the kernels, so that a launch searches few cache lines. */
static struct key {
    const void *_Atomic stub;
    uint64_t context_id;
} *keys;
static struct kernel_board *_Atomic board;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long owner; /* a child of fork cannot use its parent's contexts */

/* A context that is reset keeps its handle, but not its id. */
static uint64_t context_id(void *context)
{
    uint64_t id = 0;
    return cu.CtxGetId(context, &id) ? UINT64_MAX : id;
}

static struct kernel *kernel_at(size_t index)
{
    return pointer_to(board->tallies[index].record);
}

struct kernel *kernels_find(const void *stub)
{
    size_t count = board ? board->count : 0;
    uint64_t id = count ? context_id(NULL) : 0;
    for (size_t i = 0; i < count; i++)
        if (keys[i].stub == stub && keys[i].context_id == id)
            return kernel_at(i);
    return NULL;
}

struct kernel *kernels_next(size_t *index)
{
    while (*index < board->count)
        if (!kernel_at((*index)++)->is_retired)
            return kernel_at(*index - 1);
    return NULL;
}

/* Threads that race here lose only counts. */
bool kernels_let_pass(const void *stub)
{
    for (size_t i = 0, count = board ? board->count : 0; i < count; i++) {
        int unwatched = keys[i].stub == stub ? kernel_at(i)->unwatched : 0;
        if (unwatched > 0) {
            atomic_store_explicit(&kernel_at(i)->unwatched, unwatched - 1, memory_order_relaxed);
            board->tallies[i].launches++;
            board->tallies[i].misses++;
            return true;
        }
    }
    return false;
}

bool kernel_has_context(const struct kernel *kernel)
{
    return context_id(NULL) == kernel->context_id;
}

bool kernel_is_alive(const struct kernel *kernel)
{
    return !kernel->is_retired && kernel_has_context(kernel);
}

/* At exit, dlclose or a reset, before the runtime takes down what our thread may be using. */
static void retire(void *argument)
{
    struct kernel *kernel = argument;
    keys[kernel->tally - board->tallies].stub = NULL;
    kernel->tally->is_retired = kernel->is_retired = true;
    while (kernel->has_thread && SYS(getpid) == owner)
        nap(100 * US);
}

void kernels_retire_current(void)
{
    /* A thread that has no context yet resets the first device, whichever context that has. */
    uint64_t id = board ? context_id(NULL) : 0;
    for (size_t i = 0; board && i < board->count; i++)
        if (keys[i].context_id == id || id == UINT64_MAX)
            retire(kernel_at(i));
}

static bool describe_parameters(struct kernel *kernel)
{
    struct kernel_head *head = &kernel->record.head;
    size_t offset = 0, size = 0, end = 0;
    for (; !cu.FuncGetParamInfo(kernel->function, head->parameter_count, &offset, &size);
         head->parameter_count++) {
        end = MAX(end, offset + size);
        if (head->parameter_count == MAX_PARAMETERS || end > sizeof kernel->record.recent->parameters)
            return false;
        head->offsets[head->parameter_count] = offset;
        head->sizes[head->parameter_count] = size;
    }
    kernel->words = align_up(offsetof(struct launch, parameters) + end, sizeof(uint64_t)) / sizeof(uint64_t);
    return true;
}

static void describe(struct kernel *kernel)
{
    struct kernel_head *head = &kernel->record.head;
    const char *name = "";
    void *module = NULL;
    int version = 0, processors = 0, needs_cluster = 0, cluster_width = 0;
    cu.CtxGetCurrent(&kernel->context);
    cu.CtxGetDevice(&kernel->device);
    cu.DriverGetVersion(&version);
    cu.DeviceGetAttribute(&processors, DEVICE_PROCESSORS, kernel->device);
    cu.FuncGetName(&name, kernel->function);
    cu.FuncGetAttribute(&needs_cluster, FUNCTION_NEEDS_CLUSTER, kernel->function);
    cu.FuncGetAttribute(&cluster_width, FUNCTION_CLUSTER_WIDTH, kernel->function);
    struct text text = {head->name, sizeof head->name, 0, false};
    text_add(&text, name);
    kernel->context_id = context_id(NULL);
    head->driver_version = version;
    head->processors = processors;
    head->fits = describe_parameters(kernel) && !needs_cluster && !cluster_width && !text.cut;
    head->has_ir = !cu.FuncGetModule(&module, kernel->function) &&
                   !cu.ModuleGetGlobal(&kernel->ir, &kernel->ir_size, module, DEVICE_IR);
    struct text mark = TEXT(KERNEL_NAME_SIZE + sizeof WAITS_PREFIX);
    text_add(&mark, WAITS_PREFIX);
    text_add(&mark, name);
    kernel->may_wait = head->has_ir && !cu.ModuleGetGlobal(&(uint64_t){0}, NULL, module, mark.bytes);
}

static bool open_board(void)
{
    static bool was_tried;
    if (was_tried)
        return board;
    was_tried = true;
    owner = SYS(getpid);
    if (driver_open() && (keys = map_zeros(MAX_KERNELS * sizeof *keys)))
        board = map_zeros(sizeof *board);
    else
        process_log("GPU kernels", "they need a driver for CUDA 12.4 or later");
    keeper.kernel_board = (uint64_t)board;
    return board;
}

/* Only then do we hear of its unloading. Anything else may not be a stub, and asking would leave an error. */
static bool is_beside(const void *stub, const struct cuda_site *site)
{
    struct dl_find_object first, second;
    return !_dl_find_object((void *)stub, &first) && !_dl_find_object((void *)site, &second) &&
           first.dlfo_link_map == second.dlfo_link_map;
}

struct kernel *kernels_add(const void *stub, const struct cuda_site *site)
{
    if (!site->find_kernel || !is_beside(stub, site) || pthread_mutex_trylock(&lock))
        return NULL;
    void *function = NULL;
    struct kernel *kernel = NULL;
    if (open_board() && board->count < MAX_KERNELS && context_id(NULL) != UINT64_MAX && !kernels_find(stub) &&
        !site->find_kernel(&function, stub) && (kernel = map_zeros(sizeof *kernel))) {
        kernel->function = function;
        kernel->record.head.stub = (uint64_t)stub;
        describe(kernel);
        kernel->tally = &board->tallies[board->count];
        kernel->tally->record = (uint64_t)kernel;
        kernel->tally->launches = kernel->last_timed = 1;
        kernel->tally->is_promising = kernel->record.head.has_ir;
        keys[board->count] = (struct key){stub, kernel->context_id};
        board->count++;
        __cxa_atexit(retire, kernel, site->object);
        keeper_start();
    }
    pthread_mutex_unlock(&lock);
    return kernel;
}
