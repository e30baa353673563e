#include "specializer/report/report.h"

#include "common/base/config.h"
#include "common/base/demangle.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "patcher/app.h"
#include "specializer/cache/ranks.h"
#include "specializer/verify/counters.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SIGNIFICANT_DIGITS = 7 };

static const struct {
    const char *key;
    size_t offset;
} time_fields[] = {
#define X(name) {#name "_ms", offsetof(struct times, name##_ns)},
    X(cpu) X(fat) X(library) X(kernel) X(allocator) X(saved) X(overhead) X(compiler)
#undef X
};

static json_t *earlier; /* the report of an earlier compiler of this process, or NULL */

/* Read once: /proc no longer has it after the application ends. */
static struct {
    bool known;
    char program[PATH_MAX], host[HOST_NAME_MAX + 1];
    long rank; /* -1 outside MPI */
} process;

static void identify_process(void)
{
    if (process.known)
        return;
    process.known = true;
    gethostname(process.host, sizeof process.host - 1);
    char *link = format("/proc/%d/exe", app_facts()->keeper_pid);
    if (readlink(link, process.program, sizeof process.program - 1) < 0)
        log_line("the report cannot name the program: %s", strerror(errno));
    process.rank = ranks_own();
    free(link);
}

/* JSON holds only UTF-8; in any other text, the bytes past ASCII are spelled \xNN. */
static json_t *text_of_size(const char *bytes, size_t size)
{
    json_t *string = json_stringn(bytes, size);
    if (string)
        return string;
    char *copy = allocate(size + 1, 4), *end = copy;
    for (size_t i = 0; i < size; i++)
        end += sprintf(end, (uint8_t)bytes[i] < 0x80 ? "%c" : "\\x%02x", (uint8_t)bytes[i]);
    string = json_string(copy);
    free(copy);
    return string;
}

static json_t *text(const char *bytes)
{
    return text_of_size(bytes, strlen(bytes));
}

static json_t *take_text(char *bytes)
{
    json_t *string = text(bytes);
    free(bytes);
    return string;
}

static json_t *demangled(const char *symbol)
{
    return take_text(demangle(symbol));
}

/* The lines up to the first empty one, which `*rest` is moved past. */
static json_t *paragraph(char **rest, json_t *(*convert)(const char *))
{
    json_t *lines = json_array();
    for (char *line = NULL; (line = strsep(rest, "\n")) && *line;)
        json_array_append_new(lines, convert(line));
    return lines;
}

#define COPY_OF(array) format("%.*s", (int)sizeof(array), array)

static json_t *take_lines(char *lines, json_t *(*convert)(const char *))
{
    char *rest = lines;
    json_t *array = paragraph(&rest, convert);
    free(lines);
    return array;
}

/* Jansson has no NaN or infinity: such a number leaves its field out. */
static void put_number(json_t *object, const char *key, double number)
{
    json_object_set_new(object, key, json_real(number));
}

static void put_cost(json_t *clone, const char *key, const struct cost *cost)
{
    if (cost->ns <= 0)
        return;
    json_t *figures = json_object();
    put_number(figures, "ns", cost->ns);
    for (unsigned i = 0; i < MAX_COUNTERS; i++)
        if (cost->counters[i] >= 0)
            put_number(figures, counter_name(i), cost->counters[i]);
    json_t *instructions = json_object_get(figures, "instructions");
    if (instructions)
        put_number(figures, "ipc",
                   json_real_value(instructions) / json_real_value(json_object_get(figures, "cycles")));
    json_object_set_new(clone, key, figures);
}

/* A source line, a flag, and texts between tabs. `keys` name the flag and the texts; the last of these is a
 * path. */
static json_t *describe_remark(const char *line, const char *const *keys)
{
    char *copy = format("%s", line), *rest = copy;
    long number = strtol(rest, &rest, 10);
    json_t *remark = json_pack("{sb}", *keys++, strtol(rest, &rest, 10) != 0);
    for (strsep(&rest, "\t"); *keys && rest; keys++) {
        const char *field = strsep(&rest, keys[1] ? "\t" : "");
        if (*field)
            json_object_set_new(remark, *keys, text(field));
    }
    if (number)
        json_object_set_new(remark, "line", json_integer(number));
    free(copy);
    return remark;
}

static json_t *describe_loop(const char *line)
{
    return describe_remark(line, (const char *[]){"transformed", "how", "source", NULL});
}

static json_t *describe_value(const char *line)
{
    return describe_remark(line, (const char *[]){"fixed", "value", "seen", "why_not", "source", NULL});
}

static json_t *describe_dispatch(const struct clone *clone, unsigned number, bool is_on_trial)
{
    json_t *object =
        json_pack("{si sI sI so so sI si si sb sb}", "dispatch", number, "hits", (json_int_t)clone->hits,
                  "misses", (json_int_t)clone->misses, "variant", take_text(COPY_OF(clone->variant)),
                  "inlined", take_lines(COPY_OF(clone->inlined), demangled), "code_bytes",
                  (json_int_t)(clone->code.end - clone->code.start), "rehearsals", clone->rehearsals,
                  "fusions", clone->fusions, "cautious", clone->cautious, "cached", clone->cached);
    json_object_set_new(object, "audits", json_integer(clone->audits));
    json_object_set_new(object, "loops", take_lines(COPY_OF(clone->loops), describe_loop));
    if (!clone->counts_hits)
        json_object_del(object, "hits");
    put_number(object, "compile_ms", (double)clone->compile_ns / MS);
    put_number(object, "live_at_ms", (double)clone->live_at_ns / MS);
    if (clone->withdrawn_at_ns)
        put_number(object, "withdrawn_at_ms", (double)clone->withdrawn_at_ns / MS);
    if (!clone->is_in_unit) {
        put_cost(object, "before", &clone->before);
        put_cost(object, "after", &clone->after);
    }
    if (clone_speedup(clone) > 0)
        put_number(object, "gain", clone_speedup(clone));
    if (is_on_trial)
        json_object_set_new(object, "on_trial", json_true());
    if (clone->cautious && !clone->rehearsals)
        json_object_set_new(object, "note", text("not rehearsed, so compiled cautiously"));
    return object;
}

static void add_cases(json_t *cases, const struct root *root, unsigned index)
{
    const struct clone *clone = root->clones.items[index];
    bool is_on_trial = index + 1 == root->clones.count && !clone->withdrawn_at_ns &&
                       (root->step == STEP_BASELINE || root->step == STEP_TRY);
    json_t *dispatch = describe_dispatch(clone, index + 1, is_on_trial);
    char *guards = COPY_OF(clone->guards), *rest = guards;
    do {
        json_t *entry = json_pack("{so}", "guards", paragraph(&rest, text));
        json_object_update(entry, dispatch);
        json_array_append_new(cases, entry);
    } while (rest && *rest);
    free(guards);
    json_decref(dispatch);
}

static json_t *describe_root(const struct root *root)
{
    const struct function *function = root->function;
    json_t *object =
        json_pack("{so so ss so}", "name", demangled(function->name), "symbol", text(function->name), "state",
                  state_name(root->state), "reason", take_text(root_reason_text(root)));
    if (root->why.reason)
        json_object_set_new(object, "reason_code", json_string(reason_name(root->why.reason)));
    json_object_set_new(object, "file", text(image_path(function->image)));
    if (function->loop)
        json_object_set_new(object, "loop", json_integer(function->loop));
    if (function->line)
        json_object_set_new(object, "line", json_integer(function->line));
    put_number(object, "cpu_ms", root->account.cpu_ns / MS);
    put_number(object, "cpu_share", 0); /* once the whole is known */
    put_number(object, "saved_ms", root->account.saved_ns / MS);
    if (root->account.gain > 0)
        put_number(object, "gain", root->account.gain);
    if (root->account.launches) {
        json_object_set_new(object, "launches", json_integer((json_int_t)root->account.launches));
        put_number(object, "gpu_ms", root->account.gpu_ns / MS);
        put_number(object, "gpu_saved_ms", root->account.gpu_saved_ns / MS);
    }
    json_object_set_new(object, "values", take_lines(COPY_OF(root->values), describe_value));
    json_object_set_new(object, "notes", take_lines(COPY_OF(root->notes), text));
    json_t *cases = json_array();
    for (unsigned i = 0; i < root->clones.count; i++)
        add_cases(cases, root, i);
    json_object_set_new(object, "clones", cases);
    return object;
}

static json_t *unmatched_rules(void)
{
    json_t *unmatched = json_array();
    size_t count = 0;
    const struct hot_rule *rules = config_hot_rules(&count);
    for (size_t i = 0; i < count; i++)
        if (!rules[i].matched)
            json_array_append_new(unmatched,
                                  json_pack("{so si}", "hot", text(rules[i].pattern), "line", rules[i].line));
    return unmatched;
}

static double number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static json_t *find_function(const json_t *functions, const json_t *wanted)
{
    size_t i = 0;
    json_t *function = NULL;
    json_array_foreach(functions, i, function)
    {
        bool is_same = number_at(function, "loop") == number_at(wanted, "loop");
        for (const char *const *key = (const char *[]){"symbol", "file", NULL}; *key; key++)
            is_same &= json_equal(json_object_get(function, *key), json_object_get(wanted, *key));
        if (is_same)
            return function;
    }
    return NULL;
}

/* Adds a function of the earlier report, or puts its times and clones before those that it has had since. */
static void add_earlier(json_t *functions, const json_t *old)
{
    json_t *function = find_function(functions, old), *clone = NULL;
    if (!function) {
        json_array_append_new(functions, json_deep_copy(old));
        return;
    }
    for (const char *const *key = (const char *[]){"cpu_ms", "saved_ms", NULL}; *key; key++)
        put_number(function, *key, number_at(function, *key) + number_at(old, *key));
    json_t *clones = json_deep_copy(json_object_get(old, "clones")),
           *later = json_object_get(function, "clones");
    size_t i = 0, count = json_array_size(clones);
    if (count && !json_array_size(later)) {
        json_object_set_new(function, "state", json_string(state_name(ROOT_REVERTED)));
        json_object_set(function, "gain", json_object_get(old, "gain"));
    }
    double dispatches = number_at(json_array_get(clones, count - 1), "dispatch");
    json_array_foreach(later, i, clone) json_object_set_new(
        clone, "dispatch", json_integer((json_int_t)(dispatches + number_at(clone, "dispatch"))));
    json_array_extend(clones, later);
    json_object_set_new(function, "clones", clones);
}

static json_t *describe_functions(const struct findings *findings, double cpu_ms)
{
    size_t i = 0;
    json_t *functions = json_array(), *function = NULL;
    for (const struct roots *const *roots =
             (const struct roots *[]){findings->roots, findings->kernels, NULL};
         *roots; roots++)
        FOR_ROOTS (root, *roots)
            if (!root->hidden)
                json_array_append_new(functions, describe_root(root));
    json_array_foreach(json_object_get(earlier, "functions"), i, function) add_earlier(functions, function);
    json_array_foreach(functions, i, function)
        put_number(function, "cpu_share", number_at(function, "cpu_ms") / cpu_ms);
    return functions;
}

static char *render(const struct findings *findings)
{
    json_t *report =
        json_pack("{si ss so si so}", "version", REPORT_VERSION, "autojit", AUTOJIT_VERSION, "program",
                  text(process.program), "pid", app_facts()->pid, "host", text(process.host));
    if (process.rank >= 0)
        json_object_set_new(report, "rank", json_integer(process.rank));
    put_number(report, "elapsed_ms", (double)(now_ns() - app_facts()->start_ns) / MS);
    for (size_t i = 0; i < COUNT_OF(time_fields); i++) {
        double ns = *(const double *)((const char *)&findings->times + time_fields[i].offset);
        put_number(report, time_fields[i].key, ns / MS + number_at(earlier, time_fields[i].key));
    }
    put_number(report, "refaulted_mb", findings->times.refaulted_bytes / (1 << 20));
    put_number(report, "crowding", findings->times.crowding);
    json_object_set_new(report, "counters", text(counters_status()));
    json_object_set_new(report, "unmatched", unmatched_rules());
    json_object_set_new(report, "functions", describe_functions(findings, number_at(report, "cpu_ms")));
    char *json = json_dumps(report, JSON_INDENT(2) | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
    char *line = format("%s\n", json);
    free(json);
    json_decref(report);
    return line;
}

/* The descriptor of the application that the path means, or -1. */
static int named_descriptor(const char *path)
{
    static const char *const directories[] = {"/dev/fd/", "/proc/self/fd/"};
    for (size_t i = 0; i < COUNT_OF(directories); i++)
        if (strncmp(path, directories[i], strlen(directories[i])) == 0)
            return (int)strtol(path + strlen(directories[i]), NULL, 10);
    return word_index(path, "/dev/stdin|/dev/stdout|/dev/stderr");
}

/* The application's own open file where the kernel lends it, so that later output goes after the report. */
static int open_stream(const char *path, int descriptor)
{
    int application = descriptor < 0 ? -1 : (int)syscall(SYS_pidfd_open, app_facts()->pid, 0);
    if (application >= 0) {
        int borrowed = (int)syscall(SYS_pidfd_getfd, application, descriptor, 0);
        close(application);
        if (borrowed >= 0)
            return borrowed;
    }
    char *target =
        descriptor < 0 ? format("%s", path) : format("/proc/%d/fd/%d", app_facts()->pid, descriptor);
    /* A FIFO that nobody reads must not hold up the application's exit. */
    int fd = open(target, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC), error = errno;
    free(target);
    if (fd < 0)
        return -error;
    fcntl(fd, F_SETFL, O_APPEND);
    return fd;
}

static int write_stream(const char *path, int descriptor, const char *json)
{
    int fd = open_stream(path, descriptor);
    if (fd < 0)
        return fd;
    int result = file_write(fd, json, strlen(json));
    close(fd);
    return result;
}

static int write_file(const char *path, const char *json)
{
    char *target = realpath(path, NULL); /* a symbolic link stays one */
    int result = file_replace(AT_FDCWD, target ? target : path, DEFFILEMODE, json, strlen(json));
    free(target);
    return result;
}

/* Fills in the path, and tells whether that is one which cannot be replaced. */
static bool resolve(const char *pattern, char path[PATH_MAX])
{
    identify_process();
    report_path(path, PATH_MAX, pattern, app_facts()->pid, process.rank, process.host);
    struct stat status;
    return named_descriptor(path) >= 0 ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

/* A new keeper takes back the patches of the last. */
static void withdraw_earlier(json_t *function)
{
    size_t i = 0;
    json_t *clone = NULL;
    json_array_foreach(json_object_get(function, "clones"), i, clone)
    {
        if (json_object_get(clone, "withdrawn_at_ms"))
            continue;
        json_object_del(clone, "on_trial");
        put_number(clone, "withdrawn_at_ms", (double)program_age_ns() / MS);
        json_object_update_new(function,
                               json_pack("{ss so ss}", "state", state_name(ROOT_REVERTED), "reason",
                                         take_text(refusal_text(&(struct refusal){REASON_RESTARTED, ""})),
                                         "reason_code", reason_name(REASON_RESTARTED)));
    }
}

struct times report_open(const char *pattern)
{
    char path[PATH_MAX];
    earlier = app_facts()->restarted && !resolve(pattern, path) ? json_load_file(path, 0, NULL) : NULL;
    if (number_at(earlier, "pid") != app_facts()->pid) {
        json_decref(earlier);
        earlier = NULL;
    }
    size_t i = 0;
    json_t *function = NULL;
    json_array_foreach(json_object_get(earlier, "functions"), i, function) withdraw_earlier(function);
    return (struct times){.cpu_ns = number_at(earlier, "cpu_ms") * MS,
                          .kernel_ns = number_at(earlier, "kernel_ms") * MS};
}

static int publish(const char *pattern, const struct findings *findings, bool last)
{
    static bool complained;
    char path[PATH_MAX];
    bool is_stream = resolve(pattern, path);
    int result = 0;
    if (last || !is_stream) {
        char *json = render(findings);
        result = is_stream ? write_stream(path, named_descriptor(path), json) : write_file(path, json);
        free(json);
    }
    if (result && !complained)
        complain("%s: cannot write the report: %s", *path ? path : pattern, strerror(-result));
    complained |= result != 0;
    return result;
}

int report_write(const char *pattern, const struct findings *findings)
{
    return publish(pattern, findings, false);
}

int report_finish(const char *pattern, const struct findings *findings)
{
    return publish(pattern, findings, true);
}
