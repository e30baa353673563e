#include "patcher/app.h"

#include "patcher/request.h"
#include "patcher/turn.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum { BUSY_RETRIES = 2000, BUSY_PAUSE_NS = MS, LIMITS_LIFETIME_NS = SECOND };

static int lane = SUPERVISOR_FD;
static uint64_t sequence, unload_count, kernel_board;
static uint32_t ticket;
static struct app_facts facts;
static bool code_is_changed;

static int exchange_once(const struct exchange *exchange)
{
    struct request request = {.sequence = ++sequence, .kind = exchange->kind};
    memcpy(request.arguments, exchange->arguments, sizeof request.arguments);
    struct iovec out[] = {{&request, sizeof request}, {(void *)exchange->payload, exchange->size}};
    struct passed_file file = PASSED_FILE(exchange->sent_fd ? *exchange->sent_fd : -1);
    struct msghdr packet = {.msg_iov = out,
                            .msg_iovlen = 2,
                            .msg_control = &file,
                            .msg_controllen = exchange->sent_fd ? sizeof file : 0};
    if (TEMP_FAILURE_RETRY(sendmsg(lane, &packet, MSG_NOSIGNAL)) < 0)
        return -errno;
    struct reply reply;
    do {
        struct iovec in[] = {{&reply, sizeof reply}, {exchange->answer, exchange->capacity}};
        file.fd = -1;
        packet.msg_iov = in;
        packet.msg_controllen = exchange->received_fd ? sizeof file : 0;
        ssize_t size = TEMP_FAILURE_RETRY(recvmsg(lane, &packet, MSG_CMSG_CLOEXEC));
        if (size < (ssize_t)sizeof reply)
            return size < 0 && errno == EFAULT ? -EFAULT : -EPIPE;
    } while (reply.sequence != request.sequence);
    if (exchange->received_fd)
        *exchange->received_fd = file.fd;
    unload_count = reply.unload_count;
    kernel_board = reply.kernel_board;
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

uint64_t app_kernel_board(void)
{
    return kernel_board;
}

static bool is_as_in_file(const struct mapping *mapping, struct range part)
{
    static uint8_t live[MAX_PAYLOAD], built[MAX_PAYLOAD];
    int fd = open(mapping->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool same = mapping->executable && !mapping->writable;
    for (uint64_t address = part.start; same && address < part.end; address += sizeof live) {
        ssize_t size = pread(fd, built, MIN(sizeof built, part.end - address),
                             (off_t)(mapping->offset + address - mapping->range.start));
        same = size > 0 && app_read(address, live, size) == 0 && memcmp(live, built, size) == 0;
    }
    close(fd);
    return same;
}

static bool is_intact(const struct text_segment *text)
{
    struct maps maps = {0};
    bool intact = app_maps(&maps) == 0;
    for (uint64_t address = text->start; intact && address < text->end;) {
        const struct mapping *mapping = maps_find(&maps, address);
        struct range part = {address, mapping ? MIN(mapping->range.end, text->end) : 0};
        intact = mapping && is_as_in_file(mapping, part);
        address = part.end;
    }
    maps_free(&maps);
    return intact;
}

int app_connect(void)
{
    turn_start();
    int result = ASK(facts, .answer = &facts, .capacity = sizeof facts);
    if (result < 0)
        return result;
    if (!facts.dumpable) /* the channel reaches all of its memory */
        prctl(PR_SET_DUMPABLE, 0);
    if (dup2(APP_STDERR_FD, STDERR_FILENO) >= 0)
        close(APP_STDERR_FD);
    /* Now, while no site is patched. */
    code_is_changed = facts.text_count > MAX_TEXTS;
    for (size_t i = 0; i < facts.text_count && !code_is_changed; i++)
        code_is_changed = facts.texts[i].touched && !is_intact(&facts.texts[i]);
    return 0;
}

bool app_code_is_changed(void)
{
    return code_is_changed;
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

static const struct app_limits *current_limits(void)
{
    static struct app_limits limits = {FEWEST_PROCESSES, INFINITY};
    static uint64_t read_at;
    if (!read_at || now_ns() - read_at > LIMITS_LIFETIME_NS) {
        ASK(limits, .answer = &limits, .capacity = sizeof limits);
        read_at = now_ns();
    }
    return &limits;
}

unsigned app_spare_processes(void)
{
    return current_limits()->spare_processes;
}

double app_cpu_quota(void)
{
    return current_limits()->cpu_quota;
}

int app_open(enum app_file file)
{
    char *path = format("/proc/%d/%s", facts.keeper_pid, (const char *[]){APP_FILE_NAMES}[file]);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    int result = fd >= 0 ? 0 : ASK(open, .arguments = {file}, .received_fd = &fd);
    return result < 0 ? result : fd >= 0 ? fd : -EMFILE;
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

/* A program that moves its code to huge pages leaves no trace of the file there. The data after the code
 * still has it. */
static void restore_origin(struct maps *maps, const struct text_segment *text)
{
    const struct mapping *origin = NULL;
    FOR_LIST (mapping, maps->list)
        if (!origin && mapping->range.start >= text->end && mapping->inode && !mapping->executable)
            origin = mapping;
    FOR_LIST (mapping, maps->list) {
        if (!origin || !mapping->executable || mapping->inode == origin->inode ||
            mapping->range.end <= text->start || mapping->range.start >= text->end)
            continue;
        free(mapping->path);
        mapping->path = format("%s", origin->path);
        mapping->is_foreign = mapping->inode;
        mapping->inode = origin->inode;
        mapping->shared = false;
        mapping->offset = text->offset + mapping->range.start - text->start;
    }
}

int app_maps(struct maps *maps)
{
    maps_clear(maps);
    int fd = app_open(APP_MAPS);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    if (!file)
        return fd < 0 ? fd : -ENOMEM;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;)
        add_mapping(maps, line);
    free(line);
    (void)fclose(file);
    for (size_t i = 0; i < MIN(facts.text_count, MAX_TEXTS); i++)
        restore_origin(maps, &facts.texts[i]);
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
