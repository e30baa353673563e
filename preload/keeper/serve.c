#include "preload/keeper/serve.h"

#include "preload/keeper/code.h"
#include "preload/keeper/hold.h"
#include "preload/keeper/keeper.h"
#include "preload/keeper/requests.h"
#include "preload/keeper/sites.h"
#include "preload/keeper/spawn.h"
#include "preload/process/aliases.h"
#include "preload/process/process.h"

#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXEC_CHECK_NS = 100 * MS, CLAIM_GRACE_NS = 100 * MS, LEASE_NS = SECOND };
enum { NUDGES = LANES, COMPILER, APPLICATION, WATCHED }; /* after the lanes */

/* A request for a hold, which is answered later. */
struct pending {
    int fd; /* 0 if there is none */
    uint64_t sequence, deadline, address;
};

static bool heard; /* from this keeper's compiler */

/* A diversion lasts only while its lane speaks, so a stopped compiler leaves no harness in the way. */
static uint8_t diverted_by[MAX_SITES]; /* the lane's descriptor, or 0 */

static void reply(int fd, uint64_t sequence, struct answer answer)
{
    struct reply header = {sequence, sites_unload_count(), keeper.kernel_board, answer.result};
    struct iovec parts[] = {{&header, sizeof header}, {(void *)answer.payload, answer.size}};
    struct msghdr packet = {.msg_iov = parts,
                            .msg_iovlen = answer.result < 0 ? 1 : 2,
                            .msg_control = &PASSED_FILE(answer.fd),
                            .msg_controllen = answer.fd ? sizeof(struct passed_file) : 0};
    header.result = SYS(sendmsg, fd, &packet, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (header.result < 0)
        SYS(sendto, fd, &header, sizeof header, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (answer.fd)
        SYS(close, answer.fd);
}

/* The compiler has got past the loader, so it needs no second start. */
static void note_first_request(void)
{
    keeper.compiler_started = heard = true;
    if (!process.logging) /* the reader of a pipe waits for every writer to let go */
        SYS(dup2, STDIN_FILENO, STDERR_FILENO);
}

static void take_request(struct pollfd *lane, struct pending *pending)
{
    struct message message; /* on the stack, where no leak checker finds the pointers in it */
    struct passed_file file = PASSED_FILE(-1);
    struct msghdr packet = {.msg_iov = &(struct iovec){&message, sizeof message},
                            .msg_iovlen = 1,
                            .msg_control = &file,
                            .msg_controllen = sizeof file};
    long size = SYS(recvmsg, lane->fd, &packet, MSG_DONTWAIT | MSG_TRUNC);
    if (size <= 0) {
        if (lane->revents & POLLHUP)
            lane->fd = -1;
        return;
    }
    if (!heard)
        note_first_request();
    if (pending->fd) { /* whoever asked has died */
        hold_release(pending->address);
        pending->fd = 0;
    }
    const struct request *request = &message.request;
    struct answer answer = answer_request(&message, size, file.fd);
    if (file.fd >= 0)
        SYS(close, file.fd);
    if (answer.result == 0 && request->kind == REQUEST_aim_site)
        diverted_by[request->arguments[0]] = request->arguments[2] ? 0 : lane->fd;
    if (answer.result == -EINPROGRESS)
        *pending = (struct pending){lane->fd, request->sequence,
                                    monotonic_ns() + MIN(request->arguments[1], INT64_MAX / 2),
                                    request->arguments[0]};
    else
        reply(lane->fd, request->sequence, answer);
}

/* Returns how long the keeper may sleep. */
static uint64_t tend_hold(struct pending *pending, uint64_t now)
{
    if (!pending->fd)
        return EXEC_CHECK_NS;
    struct hold hold;
    enum hold_state state = hold_look(pending->address, &hold);
    uint64_t deadline = pending->deadline + (state == HOLD_CLAIMED ? CLAIM_GRACE_NS : 0);
    if ((state == HOLD_ARMED || state == HOLD_CLAIMED) && now < deadline)
        return MIN(deadline - now, EXEC_CHECK_NS);
    if (state != HOLD_HELD)
        hold_release(pending->address);
    reply(pending->fd, pending->sequence,
          (struct answer){state == HOLD_HELD ? 0 : -ETIMEDOUT, &hold, sizeof hold, 0});
    pending->fd = 0;
    return EXEC_CHECK_NS;
}

static void tend_lease(int fd, uint64_t *end, bool speaks)
{
    if (speaks) {
        *end = monotonic_ns() + LEASE_NS;
    } else if (*end && monotonic_ns() > *end) {
        *end = 0;
        for (size_t i = 0; i < MAX_SITES; i++)
            if (diverted_by[i] == fd)
                sites_end_diversion(i);
    }
}

static void pass_on_event(uint32_t *passed)
{
    struct event event = {keeper.raised, keeper.exiting};
    if (event.ticket != *passed)
        SYS(sendto, EVENT_FD + KEEPER_END, &event, sizeof event, MSG_DONTWAIT | MSG_NOSIGNAL);
    *passed = event.ticket;
}

/* An exec that bypasses the C library ends no process, and leaves the keeper alone in the old memory. */
static bool shares_memory(void)
{
    uint64_t theirs = 0;
    struct iovec to = {&theirs, sizeof theirs}, from = {&process.facts.start_ns, sizeof theirs};
    /* -ESRCH: only the main thread has ended. */
    return SYS(process_vm_readv, process.facts.pid, &to, 1, &from, 1) == -ESRCH ||
           theirs == process.facts.start_ns;
}

/* The keeper inherits the processes whose parents have died. */
static void reap_orphans(long compiler)
{
    for (siginfo_t ended = {0}; SYS(waitid, P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
                                ended.si_pid && ended.si_pid != compiler;)
        SYS(wait4, ended.si_pid);
}

enum ending { COMPILER_ENDED, ASKED_TO_LEAVE, APPLICATION_GONE };

static enum ending answer_until_the_end(struct pollfd *watched, long compiler)
{
    struct pending pending[LANES] = {0};
    uint64_t lease_ends[LANES] = {0};
    uint32_t passed = keeper.resumed;
    uint64_t next_check = 0;
    bool can_check = shares_memory(); /* a sandbox may deny it */
    while (!keeper.leaving) {
        uint64_t now = monotonic_ns();
        if (now >= next_check) {
            if (can_check && !shares_memory())
                return APPLICATION_GONE;
            reap_orphans(compiler);
            next_check = now + EXEC_CHECK_NS;
        }
        keeper.silent_ns = 0;
        pass_on_event(&passed);
        struct timespec limit = {0, EXEC_CHECK_NS};
        for (int lane = 0; lane < LANES; lane++) {
            long longest = (long)tend_hold(&pending[lane], now);
            limit.tv_nsec = MIN(limit.tv_nsec, longest);
        }
        SYS(ppoll, watched, WATCHED, &limit);
        if (watched[APPLICATION].revents || watched[COMPILER].revents)
            return watched[APPLICATION].revents ? APPLICATION_GONE : COMPILER_ENDED;
        struct signalfd_siginfo nudge;
        if (watched[NUDGES].revents)
            SYS(read, watched[NUDGES].fd, &nudge, sizeof nudge);
        for (int lane = 0; lane < LANES; lane++) {
            if (watched[lane].revents)
                take_request(&watched[lane], &pending[lane]);
            tend_lease(watched[lane].fd, &lease_ends[lane], watched[lane].revents || pending[lane].fd);
        }
    }
    return ASKED_TO_LEAVE;
}

static enum ending attend(long compiler)
{
    uint64_t nudges = 1UL << (NUDGE_SIGNAL - 1);
    struct pollfd watched[WATCHED] = {
        [NUDGES] = {(int)SYS(signalfd4, -1, &nudges, sizeof nudges, SFD_NONBLOCK), POLLIN, 0},
        [COMPILER] = {(int)SYS(pidfd_open, compiler), POLLIN, 0},
        [APPLICATION] = {(int)SYS(pidfd_open, process.facts.pid), POLLIN, 0},
    };
    for (int lane = 0; lane < LANES; lane++)
        watched[lane] = (struct pollfd){lane_fd(lane) + KEEPER_END, POLLIN, 0};
    bool usable = SYS(getppid) == process.facts.pid && code_attach() == 0;
    for (int i = 0; i < WATCHED; i++)
        usable &= watched[i].fd >= 0;
    if (!usable)
        return APPLICATION_GONE;
    aliases_start();
    sites_inherit();
    return answer_until_the_end(watched, compiler);
}

/* False if the compiler did not get past the loader. */
static bool run_compiler(char *const *variables)
{
    long compiler = spawn_compiler(variables);
    if (compiler < 0)
        return true;
    enum ending ending = attend(compiler);
    /* At once, for the keeper holds the last reference to the application's memory and the files in it. */
    if (ending == APPLICATION_GONE)
        SYS(kill, -SYS(getpid), SIGKILL);
    if (ending == ASKED_TO_LEAVE) {
        SYS(kill, compiler, SIGKILL);
    } else {
        hold_release_all();
        sites_leave();
    }
    int status = 0;
    SYS(wait4, compiler, &status);
    while (SYS(wait4, -1) > 0) /* each dies with its parent */
        continue;
    if (ending == COMPILER_ENDED && !heard && WIFEXITED(status))
        return false;
    if (ending == COMPILER_ENDED && status)
        process_log("the compiler process", "it died; the program runs on");
    return true;
}

/* The program's LD_LIBRARY_PATH is the second choice: its versions of libraries need not suit the compiler.
 */
int serve(void *unused)
{
    (void)unused;
    heard = false;
    char *variables[1 + COUNT_OF(process.variables)] = {process.library_path};
    copy_bytes((void *)(variables + 1), (void *)process.variables, sizeof process.variables);
    if (!run_compiler(variables + 1) && !(process.library_path && run_compiler(variables)))
        process_note_obstacle(
            "`autojit` does not start; `autojit --version` may tell which library it lacks");
    return 0;
}
