/* The keeper answers any message without a fault. A request may rightly write wherever it names, so such
   addresses are moved into the arena or a sandbox. */
#include "preload/keeper/code.h"
#include "preload/keeper/requests.h"
#include "preload/process/process.h"

#include <assert.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

/* One page each: writable, read-only and inaccessible. */
enum { SANDBOX_SIZE = 3 * PAGE, ARENA_REACH = 1 << 18 };
static char *sandbox;

static void set_up(void)
{
    sandbox = mmap(NULL, SANDBOX_SIZE + MAX_PAYLOAD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(sandbox, PAGE, PROT_READ | PROT_WRITE);
    mprotect(sandbox + PAGE, PAGE, PROT_READ);
    bool ready = code_prepare() && code_attach() == 0;
    assert(ready);
}

static uint64_t into_sandbox(uint64_t value)
{
    return (uint64_t)sandbox + value % SANDBOX_SIZE;
}

static void confine(struct message *message)
{
    uint64_t *address = message->request.arguments;
    switch (message->request.kind) {
    case REQUEST_write:
    case REQUEST_place_stub:
        *address = into_sandbox(*address);
        break;
    case REQUEST_open_site:
        message->payload[offsetof(struct site_plan, key) / sizeof(uint64_t)] =
            into_sandbox(*message->payload);
        break;
    case REQUEST_commit:
    case REQUEST_discard:
    case REQUEST_hold:
    case REQUEST_release:
        *address =
            (*address >> 63 ? process.facts.arena_code : process.facts.arena_data) + *address % ARENA_REACH;
        break;
    default:
        break;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) // NOLINT(misc-use-internal-linkage)
{
    static struct message message;
    if (!sandbox)
        set_up();
    memcpy(&message, data, MIN(size, sizeof message));
    confine(&message);
    struct answer answer = answer_request(&message, size, -1);
    if (answer.fd)
        close(answer.fd);
    assert(answer.size <= MAX_PAYLOAD);
    assert(answer.result < 0 || (size >= sizeof message.request && message.request.kind < REQUEST_COUNT));
    return 0;
}
