/* `autojit run`: runs a command under the library. It stays between the command and its caller only if it has
   a table to print afterwards. */
#include "cli/run.h"

#include "cli/commands.h"
#include "cli/summary.h"
#include "common/base/text.h"
#include "specializer/report/report.h"

#include <errno.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { REMOVAL_TRIES = 50 };

static void append_variable(const char *name, const char *separator, const char *item)
{
    const char *old = getenv(name);
    char *value = old && *old ? format("%s%s%s", old, separator, item) : format("%s", item);
    setenv(name, value, 1);
    free(value);
}

/* The command's children may start in other directories. */
static void set_path(const char *name, const char *path)
{
    char *directory = *path == '/' ? NULL : get_current_dir_name();
    char *value = directory ? format("%s/%s", directory, path) : format("%s", path);
    setenv(name, value, 1);
    free(value);
    free(directory);
}

void run_take_flag(int flag, const char *value)
{
    if (flag == 'o')
        append_variable("AUTOJIT_OPTIONS", ",", value);
    else
        set_path(flag == 'r' ? "AUTOJIT_REPORT" : flag == 'c' ? "AUTOJIT_CONFIG" : "AUTOJIT_CACHE", value);
}

/* Ours goes last, since a sanitizer's runtime wants to come first. One that the program links cannot, and the
   program may have default options that hide the library's. */
bool run_preload(void)
{
    static const char *const places[] = {LIBRARY, "../lib/" LIBRARY};
    char *library = NULL;
    for (size_t i = 0; i < COUNT_OF(places) && !library; i++)
        library = beside_command(places[i]);
    bool usable = library && !strchr(library, ':');
    if (!library) {
        complain("there is no " LIBRARY " beside this command or in ../lib; run make, or install it again");
    } else if (!usable) {
        complain("%s: the loader cannot preload a path that holds ':'; move autojit", library);
    } else if (strchr(library, ' ')) { /* which separates in LD_PRELOAD, but not in LD_LIBRARY_PATH */
        *strrchr(library, '/') = 0;
        append_variable("LD_LIBRARY_PATH", ":", library);
        append_variable("LD_PRELOAD", ":", LIBRARY);
    } else {
        append_variable("LD_PRELOAD", ":", library);
    }
    append_variable("ASAN_OPTIONS", ":", "verify_asan_link_order=0");
    free(library);
    return usable;
}

int run_execute(char **command)
{
    execvp(command[0], command);
    int error = errno;
    complain("%s: %s", command[0], strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

/* Returns the command's wait status, or -1. Signals stay blocked. */
static int execute_and_wait(char **command)
{
    sigset_t relayed, mask;
    sigfillset(&relayed);
    for (const int *stop = (int[]){SIGTSTP, SIGTTIN, SIGTTOU, 0}; *stop; stop++)
        sigdelset(&relayed, *stop); /* a shell has to see us stop */
    sigprocmask(SIG_BLOCK, &relayed, &mask);
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL); /* the one signal that cannot be relayed */
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &mask, NULL);
        _exit(run_execute(command));
    }
    if (child < 0) {
        complain("cannot start %s: %s", command[0], strerror(errno));
        return -1;
    }
    /* The other end of a pipe sees it close when the command closes it. */
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t info;
        int number = sigwaitinfo(&relayed, &info);
        if (number < 0 || number == SIGCHLD)
            continue;
        /* A terminal signals the whole group, so the command has these already. */
        bool is_typed =
            info.si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT || number == SIGWINCH);
        if (!is_typed && info.si_pid != child)
            kill(child, number);
    }
    return status;
}

static int end_like(int status)
{
    if (status < 0)
        return EXIT_OWN_FAILURE;
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, WTERMSIG(status));
    prctl(PR_SET_DUMPABLE, 0); /* our core would replace the command's */
    signal(WTERMSIG(status), SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    raise(WTERMSIG(status));
    return EXIT_SIGNALLED + WTERMSIG(status);
}

static glob_t find_reports(const char *pattern)
{
    char *wildcards = allocate(strlen(pattern) + 1, 2), *end = wildcards;
    for (const char *at = pattern; *at; at++) {
        char field = report_field(&at);
        if (!field && strchr("*?[\\", *at))
            *end++ = '\\';
        *end++ = field && field != '%' ? '*' : *at;
    }
    glob_t found = {0};
    glob(wildcards, 0, NULL, &found);
    free(wildcards);
    return found;
}

/* A report is replaced by a rename, so one of this run differs from any older one in inode or in time. */
static char *identity(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    return format("%lx %lx.%lx", status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

/* The reports that are not in `seen`, which they then join. */
static struct lines new_reports(const char *pattern, json_t *seen)
{
    struct lines paths = {0};
    glob_t found = find_reports(pattern);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *key = identity(found.gl_pathv[i]);
        if (key && !json_object_get(seen, key) && json_object_set_new(seen, key, json_true()) == 0)
            LIST_ADD(paths.list, format("%s", found.gl_pathv[i]));
        free(key);
    }
    globfree(&found);
    return paths;
}

/* The compiler process of a command that was killed may still be writing its last report. */
static void remove_reports(char *directory, const char *pattern)
{
    for (int tries = 0; tries < REMOVAL_TRIES; tries++, sleep_ns(MS)) {
        glob_t found = find_reports(pattern);
        for (size_t i = 0; i < found.gl_pathc; i++)
            unlink(found.gl_pathv[i]);
        globfree(&found);
        if (rmdir(directory) == 0)
            break;
    }
    *strrchr(directory, '/') = 0;
    rmdir(directory);
}

/* A command that root starts may become another user. So anybody may write in the inner of two directories,
   but only those who are told its name can find it. */
static char *make_report_directory(void)
{
    const char *temporary = getenv("TMPDIR");
    char *outer = format("%s/autojit-XXXXXX", temporary && *temporary ? temporary : "/tmp");
    char *inner = mkdtemp(outer) ? format("%s/XXXXXX", outer) : NULL;
    if (!inner || !mkdtemp(inner) || (geteuid() == 0 && (chmod(inner, 0733) < 0 || chmod(outer, 0711) < 0))) {
        complain("%s: %s; set TMPDIR, or give --report=FILE", outer, strerror(errno));
        free(inner);
        inner = NULL;
    }
    free(outer);
    return inner;
}

static int run_with_table(char **command)
{
    const char *wanted = getenv("AUTOJIT_REPORT");
    char *directory = NULL;
    if ((!wanted || !*wanted) && !(directory = make_report_directory()))
        return EXIT_OWN_FAILURE;
    char *pattern = directory ? format("%s/%%p.json", directory) : format("%s", wanted);
    set_path("AUTOJIT_REPORT", pattern);
    json_t *seen = json_object();
    (void)new_reports(pattern, seen);
    int status = execute_and_wait(command);

    struct lines reports = new_reports(pattern, seen);
    struct summary summary;
    bool started =
        status >= 0 && WEXITSTATUS(status) != EXIT_NOT_FOUND && WEXITSTATUS(status) != EXIT_CANNOT_RUN;
    setvbuf(stderr, NULL, _IOFBF, 0); /* so that the tables of several ranks do not interleave */
    if (!reports.list.count && started)
        complain("no report was written: %s ended abruptly, or does not load preloaded libraries",
                 command[0]);
    else if (reports.list.count && summary_read(&summary, reports.list.items, reports.list.count))
        print_table(stderr, &summary);
    fflush(stderr);
    if (directory)
        remove_reports(directory, pattern);
    return end_like(status);
}

int run_command(int argc, char **argv)
{
    bool wants_table = false;
    for (int flag = 0; (flag = next_flag(argc, argv)) != -1;) {
        if (flag == '?')
            return EXIT_USAGE;
        if (flag == 'l')
            setenv("AUTOJIT_LOG", "1", 1);
        else if (optarg)
            run_take_flag(flag, optarg);
        else
            wants_table = true;
    }
    if (optind == argc)
        return usage_error(argv[0], "name a command to run");
    if (!run_preload())
        return EXIT_OWN_FAILURE;
    return wants_table ? run_with_table(argv + optind) : run_execute(argv + optind);
}
