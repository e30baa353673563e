#include "preload/process.h"

#include "common/protocol/reason_table.h"
#include "preload/debugger.h"

#include <link.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

void *__tls_get_addr(void *);

struct process process;

static char strings[8 * PATH_MAX];

static void copy_surroundings(void)
{
    long used = SYS(getcwd, strings, PATH_MAX);
    process.directory = used > 0 ? strings : ".";
    struct text copies = {strings, sizeof strings, used > 0 ? used : 0, false};
    size_t count = 0;
    for (char **variable = environ; variable && *variable && count < MAX_VARIABLES; variable++) {
        if (!after_prefix(*variable, "AUTOJIT_"))
            continue;
        char *copy = strings + copies.length;
        text_add(&copies, *variable);
        text_add_char(&copies, '\0');
        process.variables[count++] = copy;
    }
    /* Half of the user's wishes might allow what the other half forbids. */
    process.silent = copies.cut;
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

void process_init(void)
{
    note_start();
    copy_surroundings();
    const char *log = variable("AUTOJIT_LOG=");
    process.logging = log && *log != '0';
    process.report = variable("AUTOJIT_REPORT=");
    process.configured =
        variable("AUTOJIT_CONFIG=") || variable("AUTOJIT_OPTIONS=") || variable("AUTOJIT_CACHE=");
    /* Under `ld.so PROGRAM` there is no interpreter, and the link leads to the loader. /proc/self would be
       empty once the main thread has ended. */
    process.executable = getauxval(AT_BASE) ? "/proc/thread-self/exe" : pointer_to(getauxval(AT_EXECFN));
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

void process_path(struct text *text, const char *path)
{
    if (*path != '/') {
        text_add(text, process.directory);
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
    text_add(&line, subject);
    text_add(&line, ": ");
    text_add(&line, message);
    line.bytes[line.length] = '\n';
    SYS(write, STDERR_FILENO, line.bytes, line.length + 1);
}

void add_no_ir_text(struct text *text)
{
#define X(name, message, advice) REASON_##name == REASON_NO_IR ? message "; " advice:
    text_add(text, REASONS(X) "");
#undef X
}
