/* `autojit inspect`: what a binary on disk offers, by the same checks that a run makes. */
#include "cli/commands.h"
#include "common/base/demangle.h"
#include "common/base/pattern.h"
#include "common/base/text.h"
#include "common/ir/bitcode.h"
#include "lifter/closure/needs.h"
#include "lifter/closure/rules.h"
#include "targets/x86_64/entry_patch.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEFAULT_LIMIT = 200, LOOP_LIMIT = 256, FUNCTIONS_PER_UNLOAD = 2000 };

static const uint64_t typical_base = 0x555555554000;

struct verdict {
    const struct function *function;
    struct refusal why;
    size_t loop_count; /* that can be entered while they run */
};

struct inspection {
    struct pattern pattern; /* its text is NULL if any name will do */
    bool is_unlimited;
    LIST(struct verdict) verdicts;
};

static void print_text(const char *before, char *text, const char *after)
{
    char *safe = printable(text);
    printf("%s%s%s", before, safe, after);
    free(safe);
    free(text);
}

static void print_modules(const struct modules *modules, bool packed)
{
    size_t count = 0;
    LIST(char *) producers = {0};
    struct names seen = {0};
    FOR_LIST (module, modules->list) {
        if (module->is_packed != packed)
            continue;
        /* One packed module stands for all, as each would have to be decompressed. */
        struct bytes bitcode = module->piece.bitcode;
        void *unpacked = packed && !count
                             ? packed_module(&modules->binary->packed, 0, &bitcode.size, &(struct refusal){0})
                             : NULL;
        char *producer =
            !packed || unpacked ? bitcode_producer(packed ? unpacked : bitcode.data, bitcode.size) : NULL;
        free(unpacked);
        count++;
        if (producer && names_next(&seen, name_of(producer), SIZE_MAX) == SIZE_MAX) {
            names_add(&seen, name_of(producer));
            LIST_ADD(producers, producer);
        } else {
            free(producer);
        }
    }
    if (count)
        printf("  %zu module%s in the %s format", count, count == 1 ? "" : "s",
               packed ? "plugin's" : "stock");
    FOR_LIST (producer, producers) {
        bool is_llvm = strncmp(*producer, "LLVM", 4) == 0;
        print_text(producer == producers.items ? ", from " : " and ",
                   format("%s%s", is_llvm ? "Clang/LLVM " : "", *producer + (is_llvm ? 4 : 0)), "");
        free(*producer);
    }
    if (count)
        putchar('\n');
    free((void *)producers.items);
    names_free(&seen);
}

static void collect(const struct function *function, void *context)
{
    struct inspection *inspection = context;
    struct spellings name = {.symbol = function->name};
    /* The C library's start-up code is in every program, and never has IR. */
    if (inspection->pattern.text ? pattern_matches(&inspection->pattern, &name)
                                 : strcmp(function->name, "_start") != 0)
        LIST_ADD(inspection->verdicts, (struct verdict){.function = function});
    spellings_free(&name);
}

static uint64_t size_of(const struct verdict *verdict)
{
    return verdict->function->code.end - verdict->function->code.start;
}

static int by_address(const void *left, const void *right)
{
    const struct verdict *a = left, *b = right;
    return a->function->code.start < b->function->code.start ? -1 : 1;
}

static int by_reason_and_size(const void *left, const void *right)
{
    const struct verdict *a = left, *b = right;
    if (a->why.reason != b->why.reason)
        return (int)a->why.reason - (int)b->why.reason;
    return size_of(a) == size_of(b) ? by_address(a, b) : size_of(a) > size_of(b) ? -1 : 1;
}

static bool can_be_lifted(const struct function *function, struct refusal *why)
{
    struct needs needs;
    bool can = needs_plan(&needs, function, why);
    needs_free(&needs);
    return can;
}

static void judge(struct verdict *verdict)
{
    const struct function *function = verdict->function, *loops[LOOP_LIMIT];
    /* Some jumps need room below the code, which a movable file has once it is loaded. */
    uint64_t base = function->image->binary.is_movable ? typical_base : 0;
    struct function_code code = {
        base + function->code.start,
        binary_bytes(&function->image->binary, function->code.start, size_of(verdict)), size_of(verdict)};
    static struct candidates candidates;
    struct refusal why = {0};
    if (!can_be_lifted(function, &why) || !plan_candidates(&code, &candidates, &why))
        verdict->why = why;
    for (size_t i = 0, count = function_loops(function, loops, LOOP_LIMIT); i < count; i++)
        verdict->loop_count += can_be_lifted(loops[i], &why);
}

static void print_verdicts(const struct verdict *verdicts, size_t count)
{
    for (const struct verdict *verdict = verdicts; verdict < verdicts + count; verdict++) {
        enum reason reason = verdict->why.reason;
        if (verdict == verdicts || verdict[-1].why.reason != reason) {
            size_t alike = 0;
            while (verdict + alike < verdicts + count && verdict[alike].why.reason == reason)
                alike++;
            printf("\n%zu can%s be specialized", alike, reason ? "not" : "");
            print_text(reason ? ": " : "", refusal_text(&(struct refusal){.reason = reason}), "\n");
        }
        print_text("  ", demangle(verdict->function->name), "");
        if (*verdict->why.detail)
            print_text("  [", format("%s", verdict->why.detail), "]");
        if (verdict->loop_count)
            printf("  [%zu running loop%s can be entered]", verdict->loop_count,
                   verdict->loop_count == 1 ? "" : "s");
        putchar('\n');
    }
}

static void inspect_functions(struct image *image, struct inspection *inspection)
{
    image_visit(image, collect, inspection);
    struct verdict *verdicts = inspection->verdicts.items;
    size_t total = inspection->verdicts.count,
           count = inspection->is_unlimited ? total : MIN(total, DEFAULT_LIMIT);
    printf("  %zu function%s%s", total, total == 1 ? "" : "s",
           inspection->pattern.text ? " by that name" : "");
    if (count < total)
        printf("; the %zu largest follow, and --all checks the rest", count);
    putchar('\n');
    if (!count)
        return;
    (void)fflush(stdout);
    qsort(verdicts, total, sizeof *verdicts, by_reason_and_size);
    /* Neighbours share their module, so few need to be in memory at once. */
    qsort(verdicts, count, sizeof *verdicts, by_address);
    for (size_t i = 0; i < count; i++) {
        judge(&verdicts[i]);
        if ((i + 1) % FUNCTIONS_PER_UNLOAD == 0)
            modules_unload(image_modules(image));
    }
    qsort(verdicts, count, sizeof *verdicts, by_reason_and_size);
    print_verdicts(verdicts, count);
}

/* False if a mark or a fusion rule is of no use. */
static bool inspect_marks(struct image *image)
{
    const struct marks *marks = marks_add(image);
    bool are_sound = true;
    if (marks->list.count)
        puts("\nMarks from autojit.h");
    FOR_LIST (item, marks->list) {
        const struct mark *mark = *item;
        bool is_hot = mark->kind == AUTOJIT_MARK_SPECIALIZE,
             is_own = is_hot || mark->kind == AUTOJIT_MARK_NEVER;
        if (!mark->kind || (is_own && !mark->first.name)) {
            puts(mark->kind ? "  a mark whose function cannot be found"
                            : "  a mark that is corrupt, or too new");
            are_sound = false;
        } else if (is_own) {
            print_text(is_hot ? "  specialize " : "  never ", demangle(mark->first.name), "");
            FOR_LIST (argument, mark->hot.arguments)
                print_text(argument == mark->hot.arguments.items ? " on " : ", ", format("%s", *argument),
                           "");
            putchar('\n');
        } else if (mark->kind == AUTOJIT_MARK_WAIT) {
            puts("  a call of autojit_wait()");
        }
    }
    struct rules rules = rules_gather(marks);
    FOR_LIST (rule, rules.list) {
        are_sound &= rule_verify(rule);
        print_text("  fusion rule ",
                   rule->problem ? format("%s is skipped: %s", rule->name, rule->problem)
                                 : format("%s, with steps for", rule->name),
                   "");
        for (size_t i = 0; !rule->problem && i < rule->steps.count; i++)
            print_text(i ? ", " : " ", demangle(rule->steps.items[i]->first.name), "");
        putchar('\n');
    }
    return are_sound;
}

static int inspect(const char *path, struct inspection *inspection)
{
    const char *problem = NULL;
    struct image *image = image_open_file(path, &problem);
    if (!image) {
        complain("%s: %s", path, problem);
        return EXIT_FAILURE;
    }
    struct refusal why;
    bool is_fat = image_is_fat(image, &why);
    print_text("", format("%s", path),
               is_fat                       ? ": fat\n"
               : why.reason == REASON_NO_IR ? ": not fat\n"
                                            : ": fat, but not usable\n");
    print_modules(image_modules(image), true);
    print_modules(image_modules(image), false);
    if (is_fat)
        inspect_functions(image, inspection);
    else
        print_text("  ", refusal_text(&why), "\n");
    return !is_fat || inspect_marks(image) ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* LLVM's reader can crash on corrupt bitcode, so each file gets a process. */
static bool inspect_apart(const char *path, struct inspection *inspection)
{
    (void)fflush(stdout);
    pid_t child = fork();
    if (!child) {
        int result = inspect(path, inspection);
        _exit(fflush(stdout) ? EXIT_FAILURE : result);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        complain("%s: cannot start a process to read it", path);
    else if (WIFSIGNALED(status) && WTERMSIG(status) != SIGPIPE)
        complain("%s: the embedded IR is corrupt; rebuild the binary", path);
    return child > 0 && !status;
}

int inspect_command(int argc, char **argv)
{
    struct inspection inspection = {0};
    for (int flag; (flag = next_flag(argc, argv)) != -1;) {
        if (flag == '?')
            return EXIT_USAGE;
        inspection.is_unlimited |= flag == 'a';
        if (flag == 'f')
            inspection.pattern = pattern_compile(optarg);
    }
    if (optind == argc)
        return usage_error(argv[0], "no binary is named");
    bool succeeded = true;
    for (int i = optind; i < argc; i++) {
        if (i > optind)
            putchar('\n');
        succeeded &= inspect_apart(argv[i], &inspection);
    }
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
