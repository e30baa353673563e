/* `autojit compare`: times a command plain and preloaded, in turns, and compares what it prints. */
#include "cli/commands.h"
#include "cli/run.h"
#include "cli/wording.h"
#include "common/base/files.h"
#include "common/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xxhash.h>

enum { USUAL_RUNS = 5, MOST_RUNS = 1000, BLOCK = 64 << 10, KEPT_OUTPUT = 1 << 20 };
enum { READ_AHEAD = 64 << 20, READ_PATIENCE_MS = 100 };
enum way { PLAIN, PRELOADED, WAY_COUNT };
static const char *const way_names[] = {"plain", "preloaded"};

/* What each run gets on stdin: `fd` from `start` on, and then whatever our own stdin still has. */
struct input {
    int fd;
    off_t start;
    bool goes_on;
};

struct outcome {
    double ns;
    int status;
    uint64_t hash;
    size_t size;
    char *head; /* the first KEPT_OUTPUT bytes */
};

/* Moves one block of stdin to the end of `fd`, and to `also` unless that is negative. False at its end. */
static bool pass_block(int fd, int also)
{
    static char block[BLOCK];
    ssize_t size = TEMP_FAILURE_RETRY(read(STDIN_FILENO, block, sizeof block));
    return size > 0 && file_write(fd, block, size) == 0 && (also < 0 || file_write(also, block, size) == 0);
}

/* A pipe may never end, and the command may not want it, so it is not waited for. */
static struct input open_input(void)
{
    struct stat status;
    if (fstat(STDIN_FILENO, &status) < 0 || isatty(STDIN_FILENO))
        return (struct input){open("/dev/null", O_RDONLY | O_CLOEXEC), 0, false};
    if (!S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode))
        return (struct input){STDIN_FILENO, lseek(STDIN_FILENO, 0, SEEK_CUR), false};
    struct input input = {memfd_create("input", MFD_CLOEXEC), 0, true};
    while (input.goes_on && lseek(input.fd, 0, SEEK_CUR) < READ_AHEAD &&
           poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, READ_PATIENCE_MS) > 0)
        input.goes_on = pass_block(input.fd, -1);
    return input;
}

static _Noreturn void feed(const struct input *input, int to)
{
    static char block[BLOCK];
    for (ssize_t size; (size = read(input->fd, block, sizeof block)) > 0;)
        if (file_write(to, block, size) < 0)
            _exit(0);
    while (pass_block(input->fd, to))
        continue;
    _exit(0);
}

/* The descriptor for a run's stdin. `feeder` is the process that fills it, or 0. */
static int rewind_input(const struct input *input, pid_t *feeder)
{
    int ends[2];
    *feeder = 0;
    lseek(input->fd, input->start, SEEK_SET);
    if (!input->goes_on)
        return fcntl(input->fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (pipe2(ends, O_CLOEXEC) < 0 || (*feeder = fork()) < 0)
        return -1;
    if (!*feeder) {
        close(ends[0]);
        feed(input, ends[1]);
    }
    close(ends[1]);
    return ends[0];
}

/* Whoever calls us may have preloaded the library already. */
static void drop_library(void)
{
    char *list = format("%s", getenv("LD_PRELOAD") ? getenv("LD_PRELOAD") : ""),
         *kept = allocate(strlen(list) + 2, 1);
    char *end = kept;
    for (char *rest = list, *item; (item = strsep(&rest, ": "));)
        if (*item && strcmp(basename(item), LIBRARY) != 0)
            end = stpcpy(stpcpy(end, end == kept ? "" : ":"), item);
    *kept ? setenv("LD_PRELOAD", kept, 1) : unsetenv("LD_PRELOAD");
    free(kept);
    free(list);
}

static void read_output(int fd, struct outcome *outcome)
{
    static char block[BLOCK];
    XXH3_state_t *state = XXH3_createState();
    XXH3_64bits_reset(state);
    for (ssize_t size; (size = TEMP_FAILURE_RETRY(read(fd, block, sizeof block))) > 0;
         outcome->size += size) {
        XXH3_64bits_update(state, block, size);
        if (outcome->size < KEPT_OUTPUT)
            memcpy(outcome->head + outcome->size, block, MIN((size_t)size, KEPT_OUTPUT - outcome->size));
    }
    outcome->hash = XXH3_64bits_digest(state);
    XXH3_freeState(state);
}

/* Ends the program if the command cannot be started. */
static struct outcome run_once(char **command, enum way way, const struct input *input, bool shows_stderr)
{
    struct outcome outcome = {.head = allocate(KEPT_OUTPUT, 1)};
    pid_t feeder, child = -1;
    int in = rewind_input(input, &feeder), out[2], failure[2];
    uint64_t start = now_ns();
    if (in < 0 || pipe2(out, O_CLOEXEC) < 0 || pipe2(failure, O_CLOEXEC) < 0 || (child = fork()) < 0) {
        complain("cannot start %s: %s", command[0], strerror(errno));
        exit(EXIT_OWN_FAILURE);
    }
    if (!child) {
        dup2(in, STDIN_FILENO);
        dup2(out[1], STDOUT_FILENO);
        int null = shows_stderr ? -1 : open("/dev/null", O_WRONLY | O_CLOEXEC);
        if (null >= 0)
            dup2(null, STDERR_FILENO);
        int status = way == PLAIN || run_preload() ? run_execute(command) : EXIT_OWN_FAILURE;
        (void)file_write(failure[1], &status, sizeof status);
        _exit(status);
    }
    close(in);
    close(out[1]);
    close(failure[1]);
    read_output(out[0], &outcome);
    waitpid(child, &outcome.status, 0);
    outcome.ns = (double)(now_ns() - start);
    if (feeder && kill(feeder, SIGKILL) == 0)
        waitpid(feeder, NULL, 0);
    int status = 0;
    if (read(failure[0], &status, sizeof status) > 0)
        exit(status);
    close(out[0]);
    close(failure[0]);
    return outcome;
}

static char *describe_end(int status)
{
    return WIFSIGNALED(status) ? format("signal %d", WTERMSIG(status))
                               : format("status %d", WEXITSTATUS(status));
}

/* NULL if they agree. */
static char *find_difference(const struct outcome *first, const struct outcome *other)
{
    char *expected = describe_end(first->status), *found = describe_end(other->status), *difference = NULL;
    size_t same = 0, line = 1;
    for (; same < MIN(MIN(first->size, other->size), KEPT_OUTPUT) && first->head[same] == other->head[same];
         same++)
        line += first->head[same] == '\n';
    if (strcmp(expected, found) != 0)
        difference = format("it ended with %s instead of %s", found, expected);
    else if (first->hash != other->hash)
        difference = format(
            same < KEPT_OUTPUT ? "stdout differs at line %zu" : "stdout differs at line %zu or later", line);
    free(expected);
    free(found);
    return difference;
}

/* Student's t for a 95% interval. */
static double student(unsigned freedom)
{
    static const double few[] = {12.71, 4.30, 3.18, 2.78, 2.57, 2.45};
    return freedom <= COUNT_OF(few) ? few[freedom - 1] : 1.96 + 2.8 / freedom;
}

/* A time is divided only by the other of its turn, so a slow drift of the machine cancels. */
static void print_times(double (*ns)[WAY_COUNT], unsigned runs)
{
    for (enum way way = PLAIN; way < WAY_COUNT; way++) {
        double logs = 0, least = INFINITY, most = 0;
        for (unsigned i = 0; i < runs; i++) {
            logs += log(ns[i][way]);
            least = fmin(least, ns[i][way]);
            most = fmax(most, ns[i][way]);
        }
        printf("%-10s %8s", way_names[way], duration_figure(exp(logs / runs)).text);
        printf(runs > 1 ? "  (%s to %s)\n" : "\n", duration_figure(least).text, duration_figure(most).text);
    }
    double mean = 0, squares = 0;
    for (unsigned i = 0; i < runs; i++)
        mean += log(ns[i][PLAIN] / ns[i][PRELOADED]) / runs;
    for (unsigned i = 0; i < runs; i++)
        squares += pow(log(ns[i][PLAIN] / ns[i][PRELOADED]) - mean, 2);
    printf("%-10s %8s  ", "speed-up", gain_figure(exp(mean)).text);
    if (runs == 1) {
        puts("(one run each way shows no spread)");
        return;
    }
    double spread = student(runs - 1) * sqrt(squares / (runs - 1) / runs);
    printf("(%s to %s, with 95%% confidence, from %u runs each way)\n", gain_figure(exp(mean - spread)).text,
           gain_figure(exp(mean + spread)).text, runs);
    if (fabs(mean) < spread)
        puts("That is within the noise; more runs or a quieter machine would narrow it.");
}

/* `differences` hold the first of each way from the first plain run. */
static int print_verdict(char *const differences[WAY_COUNT], int status)
{
    char *end = describe_end(status);
    if (differences[PLAIN])
        printf("The outputs differ, even without autojit. In a later plain run, %s.\n", differences[PLAIN]);
    else if (differences[PRELOADED])
        printf("The outputs differ. In a preloaded run, %s.\n", differences[PRELOADED]);
    else
        printf("The outputs agree: every run had the same stdout, and ended with %s.\n", end);
    free(end);
    return differences[PLAIN] || differences[PRELOADED] ? EXIT_FAILURE : EXIT_SUCCESS;
}

static void show_progress(const char *way, unsigned turn, unsigned runs)
{
    if (isatty(STDERR_FILENO))
        fprintf(stderr, way ? "\r\033[Kturn %u of %u: %s\r" : "\r\033[K", turn + 1, runs, way);
}

static int compare(char **command, unsigned runs)
{
    static double ns[MOST_RUNS][WAY_COUNT];
    struct input input = open_input();
    if (input.fd < 0) {
        complain("cannot prepare the input: %s", strerror(errno));
        return EXIT_OWN_FAILURE;
    }
    struct outcome first = {0};
    char *differences[WAY_COUNT] = {0};
    for (unsigned run = 0; run < WAY_COUNT * runs; run++) {
        /* Every other turn goes backwards. */
        unsigned turn = run / WAY_COUNT;
        enum way way = (run + turn) % WAY_COUNT;
        show_progress(way_names[way], turn, runs);
        off_t known = lseek(input.fd, 0, SEEK_END);
        struct outcome outcome = run_once(command, way, &input, !turn);
        /* The first run has also timed whatever makes the input. */
        if (!run && input.goes_on && lseek(input.fd, 0, SEEK_END) > known) {
            free(outcome.head);
            outcome = run_once(command, way, &input, false);
        }
        ns[turn][way] = outcome.ns;
        if (!run) {
            first = outcome;
            continue;
        }
        differences[way] = differences[way] ? differences[way] : find_difference(&first, &outcome);
        free(outcome.head);
    }
    free(first.head);
    show_progress(NULL, 0, 0);
    print_times(ns, runs);
    return print_verdict(differences, first.status);
}

int compare_command(int argc, char **argv)
{
    long runs = USUAL_RUNS;
    for (int flag = 0; (flag = next_flag(argc, argv)) != -1;) {
        char *end = NULL;
        if (flag == '?')
            return EXIT_USAGE;
        if (flag != 'n')
            run_take_flag(flag, optarg);
        else if ((runs = strtol(optarg, &end, 10)) < 1 || runs > MOST_RUNS || *end)
            return usage_error(argv[0], "--runs takes a number from 1 to 1000");
    }
    if (optind == argc)
        return usage_error(argv[0], "name a command to run");
    signal(SIGCHLD, SIG_DFL);
    drop_library();
    return compare(argv + optind, (unsigned)runs);
}
