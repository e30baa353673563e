#include "preload/process/process.h"

#include "common/protocol/reason_table.h"
#include "common/protocol/report_path.h"
#include "preload/process/debugger.h"

#include <link.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/single_threaded.h>
#include <unistd.h>

void *__tls_get_addr(void *);

struct process process;

static char strings[8 * PATH_MAX];

/* NULL if it does not fit. */
static char *keep(struct text *copies, const char *string)
{
    char *copy = copies->bytes + copies->length;
    text_add(copies, string);
    text_add_char(copies, '\0');
    return copies->cut ? NULL : copy;
}

static void copy_surroundings(void)
{
    long used = SYS(getcwd, strings, PATH_MAX);
    process.directory = used > 0 ? strings : NULL;
    struct text copies = {strings, sizeof strings, used > 0 ? used : 0, false};
    size_t count = 0;
    const char *library_path = NULL;
    for (char **variable = environ; variable && *variable && count < MAX_VARIABLES; variable++) {
        if (after_prefix(*variable, "AUTOJIT_"))
            process.variables[count++] = keep(&copies, *variable);
        else if (after_prefix(*variable, "LD_LIBRARY_PATH="))
            library_path = *variable;
    }
    /* Half of the user's wishes might allow what the other half forbids. */
    process.silent = copies.cut;
    process.library_path = library_path ? keep(&copies, library_path) : NULL;
}

static const char *variable(const char *name_and_sign)
{
    for (char **entry = process.variables; *entry; entry++) {
        const char *value = after_prefix(*entry, name_and_sign);
        if (value && *value)
            return value;
    }
    return NULL;
}

static int note_object(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    extern const char __ehdr_start[];
    if (object->dlpi_addr == (uint64_t)__ehdr_start)
        process.library = object->dlpi_name;
    if (process.facts.permanent_count < MAX_PERMANENT_OBJECTS)
        process.facts.permanent_bases[process.facts.permanent_count++] = object->dlpi_addr;
    return 0;
}

static void note_start(void)
{
    process.facts.pid = (int32_t)SYS(getpid);
    process.facts.start_ns = monotonic_ns();
}

static long find_rank(void)
{
    static const char *const names[] = {RANK_VARIABLES};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        for (char **entry = environ; entry && *entry; entry++)
            if (after_prefix(*entry, names[i]))
                return strtol(after_prefix(*entry, names[i]), NULL, 10);
    return -1;
}

void process_init(void)
{
    note_start();
    copy_surroundings();
    const char *log = variable("AUTOJIT_LOG=");
    process.logging = log && *log != '0';
    process.report = variable("AUTOJIT_REPORT=");
    process.rank = process.logging || process.report ? find_rank() : -1;
    process.configured =
        variable("AUTOJIT_CONFIG=") || variable("AUTOJIT_OPTIONS=") || variable("AUTOJIT_CACHE=");
    SYS(sched_getaffinity, 0, sizeof process.affinity, &process.affinity);
    process.one_cpu = CPU_COUNT(&process.affinity) == 1;
    dl_iterate_phdr(note_object, NULL);
    process.facts.debugger_list = debugger_list();
#define X(name) process.facts.runtime[RUNTIME_##name] = (uint64_t)(name);
    RUNTIME_FUNCTIONS(X) // NOLINT(bugprone-unsafe-functions,cert-msc24-c,cert-msc33-c)
#undef X
}

void process_forked(void)
{
    note_start();
    process.facts.forked = 1;
}

bool process_is_ours(void)
{
    return !process.silent && SYS(getpid) == process.facts.pid;
}

bool process_use_files(void (*function)(void *), void *argument)
{
    if (!__libc_single_threaded)
        return run_apart(function, argument);
    uint64_t mask = block_signals();
    function(argument);
    restore_signals(mask);
    return true;
}

void process_path(struct text *text, const char *path)
{
    if (*path != '/') {
        text_add(text, process.directory ? process.directory : ".");
        text_add_char(text, '/');
    }
    text_add(text, path);
}

void process_log(const char *subject, const char *message)
{
    if (!process.logging)
        return;
    struct text line = TEXT(512);
    text_add(&line, "autojit: ");
    if (process.rank >= 0) {
        text_add(&line, "rank ");
        text_add_number(&line, process.rank);
        text_add(&line, ": ");
    }
    text_add(&line, subject);
    text_add(&line, ": ");
    text_add(&line, message);
    line.bytes[line.length] = '\n';
    SYS(write, STDERR_FILENO, line.bytes, line.length + 1);
}

void process_note_obstacle(const char *obstacle)
{
    process.obstacle = obstacle;
    process_log("the compiler process", obstacle);
}

void process_add_reason(struct text *text, const char *obstacle)
{
    /* The conditions are constant, so only these two rows of the table come into the library. */
#define MESSAGE(name, message, advice) \
    REASON_##name == (obstacle ? REASON_STOOD_DOWN : REASON_NO_IR) ? message:
#define ADVICE(name, message, advice) MESSAGE(name, advice, )
    text_add(text, REASONS(MESSAGE) "");
    if (obstacle) {
        text_add(text, " (");
        text_add(text, obstacle);
        text_add(text, ")");
    }
    text_add(text, "; ");
    text_add(text, REASONS(ADVICE) "");
}
