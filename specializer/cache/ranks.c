#include "specializer/cache/ranks.h"

#include "common/base/files.h"
#include "common/protocol/report_path.h"
#include "patcher/app.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/capability.h>
#include <math.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

/* The store is a memfd. One rank, the host, listens on an abstract socket of the same name, and never
   accepts: to connect is only to learn its pid and uid. The others then open the memfd through /proc, which
   the kernel allows only to those who may read the host's memory. So no rank waits for another's answer. */
enum { MAX_ENVIRONMENT = 16 << 20, MEETING_TRIES = 50, NAME_SIZE = 48 };

static char name[NAME_SIZE];
static int listener = -1;
static bool is_host;

/* `prefix` ends in "=". Only a process with all the application's rights can read its environment. */
static const char *app_variable(const char *prefix)
{
    static char *environment;
    static size_t size;
    if (!environment) {
        char *path = format("/proc/%d/environ", app_facts()->keeper_pid);
        (void)file_load(path, MAX_ENVIRONMENT, &environment, &size);
        free(path);
    }
    for (size_t at = 0; environment && at < size; at += strlen(environment + at) + 1)
        if (strncmp(environment + at, prefix, strlen(prefix)) == 0)
            return environment + at + strlen(prefix);
    return NULL;
}

static long first_number(const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (app_variable(names[i]))
            return strtol(app_variable(names[i]), NULL, 10);
    return -1;
}

long ranks_own(void)
{
    static const char *const names[] = {RANK_VARIABLES};
    return first_number(names, COUNT_OF(names));
}

double ranks_cores_each(void)
{
    static const char *const names[] = {
        "OMPI_COMM_WORLD_LOCAL_SIZE=", "MPI_LOCALNRANKS=", "SLURM_STEP_TASKS_PER_NODE="};
    static double cores;
    if (cores == 0) {
        long count = first_number(names, COUNT_OF(names));
        cores = fmax((double)sysconf(_SC_NPROCESSORS_ONLN) / (double)(count > 0 ? count : 1), 1);
    }
    return cores;
}

static uint64_t capabilities_of(pid_t pid)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, pid};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
    return syscall(SYS_capget, &header, sets) < 0 ? UINT64_MAX
                                                  : (uint64_t)sets[1].permitted << 32 | sets[0].permitted;
}

static void choose_name(struct store_key key)
{
    static const char *const job_variables[] = {
        "PMIX_NAMESPACE=", "OMPI_MCA_ess_base_jobid=", "PMI_JOBID=", "PMI_KVSNAME=",
        "SLURM_JOB_ID=",   "SLURM_STEP_ID=",           "PBS_JOBID=", "LSB_JOBID=",
        "FLUX_JOB_ID="};
    for (size_t i = 0; i < COUNT_OF(job_variables); i++) {
        const char *value = app_variable(job_variables[i]);
        key = store_hash(key, value, value ? strlen(value) : 0);
    }
    uint64_t rights[] = {geteuid(), capabilities_of(0)};
    key = store_hash(key, rights, sizeof rights);
    (void)snprintf(name, sizeof name, "autojit-%016lx%016lx", key.high, key.low);
}

/* `use` is bind or connect. */
static bool reach_name(int fd, int (*use)(int, __CONST_SOCKADDR_ARG, socklen_t))
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path + 1, name, strlen(name));
    return fd >= 0 && use(fd, (struct sockaddr *)&address,
                          offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name)) == 0;
}

static int open_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static bool become_host(void)
{
    return is_host = reach_name(listener, bind) && listen(listener, SOMAXCONN) == 0;
}

void ranks_review(void)
{
    if (listener >= 0 && !is_host && become_host())
        log_line("this rank has taken over its job's store");
}

static int open_store_of(pid_t host)
{
    char *pattern = format("/proc/%d/fd/*", host), *wanted = format("/memfd:%s (deleted)", name);
    glob_t found = {0};
    glob(pattern, GLOB_NOSORT, NULL, &found);
    int fd = -1;
    for (size_t i = 0; fd < 0 && i < found.gl_pathc; i++) {
        char target[2 * NAME_SIZE] = "";
        if (readlink(found.gl_pathv[i], target, sizeof target - 1) > 0 && strcmp(target, wanted) == 0)
            fd = open(found.gl_pathv[i], O_RDWR | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    }
    globfree(&found);
    free(wanted);
    free(pattern);
    return fd;
}

/* The host's memfd; -EAGAIN if it is starting or ending; -EPERM if a stranger has taken the name. */
static int visit_host(void)
{
    struct ucred host;
    int fd = open_socket();
    bool is_there = reach_name(fd, connect) &&
                    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &host, &(socklen_t){sizeof host}) == 0;
    close(fd);
    if (is_there && (host.uid != geteuid() || !host.pid))
        return -EPERM;
    fd = is_there && capabilities_of(host.pid) == capabilities_of(0) ? open_store_of(host.pid) : -1;
    return fd < 0 ? -EAGAIN : fd;
}

static int meet(void)
{
    /* Whoever finds the name taken must find the memfd too. */
    int own = memfd_create(name, MFD_CLOEXEC), result = -EAGAIN;
    if (own < 0 || fchmod(own, S_IRUSR | S_IWUSR) < 0 || (listener = open_socket()) < 0) {
        result = -errno;
        close(own);
        return result;
    }
    for (unsigned tries = 0; result == -EAGAIN && tries < MEETING_TRIES; tries++) {
        if (tries)
            sleep_ns(MS);
        result = become_host() ? own : visit_host();
    }
    if (!is_host)
        close(own);
    return result;
}

struct store *ranks_join(struct store_key setting)
{
    if (!app_facts()->dumpable || (geteuid() && capabilities_of(app_facts()->pid))) {
        log_line("this rank shares no clones: it is privileged, or not dumpable");
        return NULL;
    }
    choose_name(setting);
    int fd = meet();
    struct store *store = fd < 0 ? NULL : store_open_memory(fd);
    if (store) {
        log_line("this rank has %s its job's store, %s", is_host ? "opened" : "joined", name);
        return store;
    }
    log_line("this rank shares no clones: %s", fd >= 0 || fd == -EPERM || fd == -EAGAIN
                                                   ? "the job's store is not its own to use"
                                                   : strerror(-fd));
    close(listener);
    listener = -1;
    return NULL;
}
