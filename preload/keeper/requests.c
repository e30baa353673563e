#include "preload/keeper/requests.h"

#include "preload/keeper/code.h"
#include "preload/keeper/hold.h"
#include "preload/keeper/keeper.h"
#include "preload/keeper/sampler.h"
#include "preload/keeper/sites.h"
#include "preload/process/limits.h"
#include "preload/process/process.h"

#include <fcntl.h>
#include <sys/param.h>

struct call {
    const uint64_t *arguments;
    uint64_t *payload;
    size_t size;
    int fd;
};

static struct answer just(long result)
{
    return (struct answer){.result = result};
}

static struct answer with(long result, const void *payload, size_t size)
{
    return (struct answer){.result = result, .payload = payload, .size = size};
}

static struct answer on_facts(struct call call)
{
    (void)call;
    process.facts.keeper_pid = (int32_t)keeper.pid;
    process.facts.heap_end = SYS(brk, 0);
    return with(0, &process.facts, sizeof process.facts);
}

static struct answer on_read(struct call call)
{
    uint64_t size = call.arguments[1];
    return size > MAX_PAYLOAD ? just(-EINVAL) : with(0, pointer_to(call.arguments[0]), size);
}

static struct answer on_write(struct call call)
{
    uint64_t address = call.arguments[0];
    if (call.size != sizeof(uint64_t) || address % sizeof(uint64_t))
        return just(checked_copy(address, (uint64_t)call.payload, call.size));
    if (!code_data_holds(address, call.size) && !is_writable(address))
        return just(-EFAULT);
    *(_Atomic uint64_t *)pointer_to(address) = *call.payload;
    return just(0);
}

static struct answer announce(_Atomic uint32_t *word, uint32_t value)
{
    *word = value;
    futex_wake(word);
    return just(0);
}

static struct answer on_ready(struct call call)
{
    (void)call;
    return announce(&keeper.ready, 1);
}

static struct answer on_resume(struct call call)
{
    return announce(&keeper.resumed, call.arguments[0]);
}

static struct answer on_samples(struct call call)
{
    struct sample *samples = (struct sample *)call.payload;
    size_t count = sampler_take(samples, MIN(call.arguments[0], MAX_PAYLOAD / sizeof *samples));
    return with((long)count, samples, count * sizeof *samples);
}

static struct answer on_period(struct call call)
{
    sampler_set_period(MAX(call.arguments[0], 100 * US));
    return just(0);
}

static struct answer on_hold(struct call call)
{
    long result = hold_arm(call.arguments[0], call.arguments[2]);
    return just(result < 0 ? result : -EINPROGRESS);
}

static struct answer on_release(struct call call)
{
    return just(hold_release(call.arguments[0]));
}

static struct answer on_reserve(struct call call)
{
    long result = code_reserve(call.arguments[0], call.arguments[1], call.arguments[2], call.payload);
    return with(result, call.payload, 2 * sizeof(uint64_t));
}

static struct answer on_commit(struct call call)
{
    return just(code_commit(call.arguments[0], call.payload, call.size));
}

static struct answer on_frames(struct call call)
{
    long result = call.size % (2 * sizeof(uint64_t)) ? -EINVAL : 0;
    for (size_t i = 0; result == 0 && i < call.size / sizeof(uint64_t); i += 2)
        result = code_add_frame(call.payload[i], call.payload[i + 1]);
    return just(result);
}

static struct answer on_discard(struct call call)
{
    return just(code_discard(call.arguments[0], call.arguments[1]));
}

static struct answer on_stub_pages(struct call call)
{
    (void)call;
    size_t count;
    const uint64_t *pages = code_stub_pages(&count);
    return with((long)count, pages, count * sizeof *pages);
}

static struct answer on_place_stub(struct call call)
{
    return just(code_place_stub(call.arguments[0], call.payload, call.size));
}

static struct answer on_find_site(struct call call)
{
    struct site_facts *site = (struct site_facts *)call.payload;
    return with(sites_find(call.arguments[0], site), site, sizeof *site);
}

static struct answer on_open_site(struct call call)
{
    struct site_plan plan;
    if (call.size != sizeof plan)
        return just(-EINVAL);
    copy_bytes(&plan, call.payload, sizeof plan);
    return just(sites_open(call.arguments[0], call.arguments[1], &plan, call.fd));
}

static struct answer on_aim_site(struct call call)
{
    return just(sites_aim(call.arguments[0], call.arguments[1], call.arguments[2]));
}

static struct answer on_limits(struct call call)
{
    struct app_limits *limits = (struct app_limits *)call.payload;
    *limits = limits_read("/proc/self");
    return with(0, limits, sizeof *limits);
}

/* Only what shares a process's memory may open these once it is not dumpable. */
static struct answer on_open(struct call call)
{
    static const char names[][8] = {APP_FILE_NAMES};
    if (call.arguments[0] >= COUNT_OF(names))
        return just(-EINVAL);
    struct text path = TEXT(32);
    text_add(&path, "/proc/self/");
    text_add(&path, names[call.arguments[0]]);
    long fd = SYS(open, path.bytes, O_RDONLY);
    return fd < 0 ? just(fd) : (struct answer){.fd = (int)fd};
}

struct answer answer_request(struct message *message, size_t size, int fd)
{
    if (size < sizeof message->request || size > sizeof *message)
        return just(-EMSGSIZE);
    struct call call = {message->request.arguments, message->payload, size - sizeof message->request, fd};
    switch (message->request.kind) {
#define X(name)          \
    case REQUEST_##name: \
        return on_##name(call);
        REQUESTS(X)
#undef X
    default:
        return just(-ENOSYS);
    }
}
