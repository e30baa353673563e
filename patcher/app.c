#include "patcher/app.h"

#include "patcher/link.h"
#include "patcher/request.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum { BUSY_RETRIES = 2000, BUSY_PAUSE_NS = MS };

static int lane = SUPERVISOR_FD;
static uint64_t sequence, unload_count;
static uint32_t ticket;
static struct app_facts facts;

static int exchange_once(const struct exchange *exchange)
{
    struct request request = {.sequence = ++sequence, .kind = exchange->kind};
    memcpy(request.arguments, exchange->arguments, sizeof request.arguments);
    struct iovec out[] = {{&request, sizeof request}, {(void *)exchange->payload, exchange->size}};
    if (TEMP_FAILURE_RETRY(sendmsg(lane, &(struct msghdr){.msg_iov = out, .msg_iovlen = 2}, MSG_NOSIGNAL)) <
        0)
        return -errno;
    struct reply reply;
    do {
        struct iovec in[] = {{&reply, sizeof reply}, {exchange->answer, exchange->capacity}};
        ssize_t size = TEMP_FAILURE_RETRY(recvmsg(lane, &(struct msghdr){.msg_iov = in, .msg_iovlen = 2}, 0));
        if (size < (ssize_t)sizeof reply)
            return size < 0 && errno == EFAULT ? -EFAULT : -EPIPE;
    } while (reply.sequence != request.sequence);
    unload_count = reply.unload_count;
    return (int)reply.result;
}

int exchange(struct exchange exchange)
{
    int result = exchange_once(&exchange);
    for (int i = 0; result == -EAGAIN && i < BUSY_RETRIES; i++) { /* the application is inside dlclose */
        sleep_ns(BUSY_PAUSE_NS);
        result = exchange_once(&exchange);
    }
    return result;
}

int exchange_pieces(enum request_kind kind, uint64_t address, const void *bytes, size_t size)
{
    int result = 0;
    for (size_t done = 0; done < size && result == 0; done += MAX_PAYLOAD)
        result = exchange((struct exchange){.kind = kind,
                                            .arguments = {address + done},
                                            .payload = (const char *)bytes + done,
                                            .size = MIN(size - done, MAX_PAYLOAD)});
    return result;
}

uint64_t last_unload_count(void)
{
    return unload_count;
}

int app_connect(void)
{
    link_start();
    return ASK(facts, .answer = &facts, .capacity = sizeof facts);
}

const struct app_facts *app_facts(void)
{
    return &facts;
}

void app_take_lane(unsigned index)
{
    lane = lane_fd(index);
    /* No earlier worker has counted this far: it would have had to ask more than once a nanosecond. */
    sequence = now_ns();
    while (recv(lane, NULL, 0, MSG_DONTWAIT | MSG_TRUNC) > 0)
        continue;
}

int app_read(uint64_t address, void *buffer, size_t size)
{
    int result = 0;
    for (size_t done = 0; done < size && result == 0; done += MAX_PAYLOAD) {
        size_t piece = MIN(size - done, MAX_PAYLOAD);
        result = ASK(read, .arguments = {address + done, piece}, .answer = (char *)buffer + done,
                     .capacity = piece);
    }
    return result;
}

int app_write(uint64_t address, const void *buffer, size_t size)
{
    return exchange_pieces(REQUEST_write, address, buffer, size);
}

void app_ready(void)
{
    ASK(ready, );
}

int app_samples(struct sample *samples, int capacity)
{
    const int full_reply = MAX_PAYLOAD / sizeof *samples;
    int count = 0;
    for (int taken = full_reply; taken == full_reply && count < capacity; count += taken) {
        size_t room = capacity - count;
        taken =
            ASK(samples, .arguments = {room}, .answer = samples + count, .capacity = room * sizeof *samples);
        if (taken < 0)
            return taken;
    }
    return count;
}

void app_set_sample_period(uint64_t period_ns)
{
    ASK(period, .arguments = {period_ns});
}

uint64_t process_cpu_ns(pid_t pid)
{
    clockid_t clock;
    struct timespec time;
    bool known = clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &time) == 0;
    return known ? (uint64_t)time.tv_sec * SECOND + time.tv_nsec : 0;
}

uint64_t app_cpu_ns(void)
{
    static uint64_t last; /* stands once the application has ended */
    uint64_t now = process_cpu_ns(facts.pid);
    return last = MAX(last, now);
}

uint64_t app_unload_count(void)
{
    ASK(read, );
    return unload_count;
}

enum app_event app_wait(int other_fd, uint64_t timeout_ns)
{
    struct pollfd watched[] = {{EVENT_FD, POLLIN, 0}, {other_fd, POLLIN, 0}};
    struct timespec limit = {(time_t)(timeout_ns / SECOND), (long)(timeout_ns % SECOND)};
    if (ppoll(watched, COUNT_OF(watched), &limit, NULL) <= 0 || !watched[0].revents)
        return APP_QUIET;
    struct event event;
    if (recv(EVENT_FD, &event, sizeof event, MSG_DONTWAIT) != sizeof event)
        return APP_GONE;
    ticket = event.ticket;
    return event.exiting ? APP_EXITING : APP_WAITING;
}

void app_resume(void)
{
    ASK(resume, .arguments = {ticket});
}

int app_hold(uint64_t hold, uint64_t timeout_ns, uint64_t limit_ns, struct hold *held)
{
    return ASK(hold, .arguments = {hold, timeout_ns, limit_ns}, .answer = held, .capacity = sizeof *held);
}

void app_release(uint64_t hold)
{
    ASK(release, .arguments = {hold});
}

static void add_mapping(struct maps *maps, char *line)
{
    struct mapping mapping = {0};
    char rights[5];
    int path = 0;
    // NOLINTNEXTLINE(cert-err34-c,bugprone-unchecked-string-to-number-conversion)
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &mapping.range.start,
               &mapping.range.end, rights, &mapping.offset, &mapping.inode, &path) < 5)
        return;
    mapping.readable = rights[0] == 'r';
    mapping.writable = rights[1] == 'w';
    mapping.executable = rights[2] == 'x';
    mapping.shared = rights[3] == 's';
    mapping.path = format("%.*s", (int)strcspn(line + path, "\n"), line + path);
    LIST_ADD(maps->list, mapping);
}

static void maps_clear(struct maps *maps)
{
    FOR_LIST (mapping, maps->list)
        free(mapping->path);
    maps->list.count = 0;
}

void maps_free(struct maps *maps)
{
    maps_clear(maps);
    free(maps->list.items);
    *maps = (struct maps){0};
}

int app_maps(struct maps *maps)
{
    maps_clear(maps);
    char *path = format("/proc/%d/maps", facts.keeper_pid), *line = NULL;
    FILE *file = fopen(path, "re");
    int error = errno;
    free(path);
    if (!file)
        return -error;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;)
        add_mapping(maps, line);
    free(line);
    (void)fclose(file);
    return 0;
}

static int compare_to_mapping(const void *address, const void *mapping)
{
    uint64_t value = *(const uint64_t *)address;
    struct range range = ((const struct mapping *)mapping)->range;
    return value < range.start ? -1 : value >= range.end;
}

const struct mapping *maps_find(const struct maps *maps, uint64_t address)
{
    if (!maps->list.count)
        return NULL;
    return bsearch(&address, maps->list.items, maps->list.count, sizeof *maps->list.items,
                   compare_to_mapping);
}
