/* `autojit inspect`: what a binary on disk offers, by the same checks that a run makes. */
#include "cli/commands.h"
#include "common/base/demangle.h"
#include "common/base/files.h"
#include "common/base/pattern.h"
#include "common/base/text.h"
#include "common/ir/bitcode.h"
#include "lifter/binary/devices.h"
#include "lifter/binary/libraries.h"
#include "lifter/closure/needs.h"
#include "lifter/closure/rules.h"
#include "targets/entry_patch.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEFAULT_LIMIT = 200, LOOP_LIMIT = 256, FUNCTIONS_PER_UNLOAD = 2000 };

static const uint64_t typical_base = 0x555555554000;

struct verdict {
    const struct function *function;
    struct refusal why;
    char *heading;     /* its reason and the advice that fits it, without the detail */
    size_t loop_count; /* that can be entered while they run */
};

struct inspection {
    struct pattern pattern; /* its text is NULL if any name will do */
    bool is_unlimited;
    LIST(struct verdict) verdicts;
    size_t count_without_ir;
};

/* A file to read, and what to call it. */
struct subject {
    const char *path, *title;
    bool was_named; /* on the command line; the others' libraries are not followed */
};
typedef LIST(struct subject) subject_list;

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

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
        printf("  %zu module%s in the %s format", count, plural(count), packed ? "plugin's" : "stock");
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
    if (inspection->pattern.text ? pattern_matches(&inspection->pattern, &name) : source_may_exist(function))
        LIST_ADD(inspection->verdicts, (struct verdict){.function = function});
    else
        inspection->count_without_ir += !inspection->pattern.text;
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
    if (a->heading && strcmp(a->heading, b->heading) != 0)
        return strcmp(a->heading, b->heading);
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
    if (!can_be_lifted(function, &why) || !entry_patch_candidates(&code, &candidates, &why))
        verdict->why = why;
    verdict->heading =
        refusal_advice(&(struct refusal){.reason = verdict->why.reason}, function_circumstances(function));
    for (size_t i = 0, count = function_loops(function, loops, LOOP_LIMIT); i < count; i++)
        verdict->loop_count += can_be_lifted(loops[i], &why);
}

static void print_verdicts(const struct verdict *verdicts, size_t count)
{
    for (const struct verdict *verdict = verdicts; verdict < verdicts + count; verdict++) {
        enum reason reason = verdict->why.reason;
        if (verdict == verdicts || strcmp(verdict[-1].heading, verdict->heading) != 0) {
            size_t alike = 0;
            while (verdict + alike < verdicts + count &&
                   strcmp(verdict[alike].heading, verdict->heading) == 0)
                alike++;
            printf("\n%zu can%s be specialized", alike, reason ? "not" : "");
            print_text(reason ? ": " : "", format("%s", verdict->heading), "\n");
        }
        print_text("  ", demangle(verdict->function->name), "");
        if (*verdict->why.detail)
            print_text("  [", format("%s", verdict->why.detail), "]");
        if (verdict->loop_count)
            printf("  [%zu running loop%s can be entered]", verdict->loop_count, plural(verdict->loop_count));
        putchar('\n');
    }
}

/* Leaves only the verdicts that it has reached, in the order in which they are printed. */
static void summarize_functions(struct image *image, struct inspection *inspection)
{
    image_visit(image, collect, inspection);
    struct verdict *verdicts = inspection->verdicts.items;
    size_t total = inspection->verdicts.count,
           count = inspection->is_unlimited ? total : MIN(total, DEFAULT_LIMIT);
    printf("  %zu function%s%s", total, plural(total), inspection->pattern.text ? " by that name" : "");
    if (count < total)
        printf("; the %zu largest follow, and --all checks the rest", count);
    putchar('\n');
    inspection->verdicts.count = count;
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
    size_t fit = 0, loops = 0;
    for (size_t i = 0; i < count; i++)
        fit += !verdicts[i].why.reason, loops += verdicts[i].loop_count;
    printf("  fit to specialize: %zu of the %zu checked", fit, count);
    printf(loops ? ", and %zu running loop%s\n" : "\n", loops, plural(loops));
}

static bool is_fat_file(const char *path)
{
    const char *problem = NULL;
    struct image *image = image_open_file(path, &problem);
    struct refusal why;
    return image && (image_is_fat(image, &why) || why.reason != REASON_NO_IR);
}

static void summarize_libraries(const struct image *image, subject_list *later)
{
    library_list libraries = libraries_list(&image->binary, image->path);
    size_t thin = 0;
    FOR_LIST (library, libraries)
        if (!library->is_found) {
            print_text("  the library ", library->path, " is not found\n");
        } else if (is_fat_file(library->path)) {
            LIST_ADD(*later, (struct subject){library->path, library->path, false});
            print_text("  the library ", format("%s", library->path), " is fat, and follows below\n");
        } else {
            thin++;
        }
    if (thin)
        printf("  %zu shared librar%s without IR\n", thin, thin == 1 ? "y" : "ies");
    free(libraries.items);
}

/* The path of a copy in memory, or NULL. */
static char *file_of(struct bytes bytes)
{
    int fd = bytes.size ? memfd_create("device image", MFD_CLOEXEC) : -1;
    return fd >= 0 && file_write(fd, bytes.data, bytes.size) == 0 ? format("/proc/self/fd/%d", fd) : NULL;
}

static void summarize_devices(const struct image *image, subject_list *later)
{
    device_list devices = devices_list(&image->binary);
    FOR_LIST (device, devices) {
        size_t number = device - devices.items + 1;
        char *path = file_of(device->elf);
        bool is_fat = path && is_fat_file(path);
        if (is_fat)
            LIST_ADD(*later,
                     (struct subject){path, format("%s, device image %zu", image->path, number), false});
        printf("  device image %zu, %s", number, device->model);
        print_text(" for ", format("%s", device->instruction_set),
                   is_fat           ? ": autojit can specialize it; see below\n"
                   : device->has_ir ? ": autojit can specialize its kernels\n"
                   : strcmp(device->model, "CUDA") == 0
                       ? ": no embedded IR; build with Clang and the flags from `autojit cflags`\n"
                   : path ? ": no embedded IR; add the flags from `autojit cflags`\n"
                          : ": autojit cannot specialize it, as it does not run on the CPU\n");
    }
    free(devices.items);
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

/* Prints the summary and then the details, and lists the fat files that this one brings along. */
static bool inspect(struct subject subject, struct inspection inspection, subject_list *later)
{
    const char *problem = NULL;
    struct image *image = image_open_file(subject.path, &problem);
    if (!image) {
        complain("%s: %s", subject.title, problem);
        return false;
    }
    struct refusal why;
    bool is_fat = image_is_fat(image, &why);
    bool is_static = image->binary.is_program && !binary_segment(&image->binary, PT_INTERP);
    print_text("", format("%s", subject.title),
               is_fat && !is_static                    ? ": fat\n"
               : !is_fat && why.reason == REASON_NO_IR ? ": not fat\n"
                                                       : ": fat, but not usable\n");
    print_modules(image_modules(image), true);
    print_modules(image_modules(image), false);
    if (!is_fat)
        print_text("  ", refusal_text(&why), "\n");
    if (is_static) {
        puts("  it is linked statically, so nothing can be preloaded into it; link it without -static");
        return true;
    }
    if (is_fat)
        summarize_functions(image, &inspection);
    if (inspection.count_without_ir)
        printf("  %zu other function%s without IR\n", inspection.count_without_ir,
               plural(inspection.count_without_ir));
    summarize_devices(image, later);
    if (subject.was_named)
        summarize_libraries(image, later);
    print_verdicts(inspection.verdicts.items, inspection.verdicts.count);
    return !is_fat || inspect_marks(image);
}

/* LLVM's reader can crash on corrupt bitcode, so each file gets a process. */
static bool inspect_apart(struct subject subject, const struct inspection *inspection)
{
    (void)fflush(stdout);
    pid_t child = fork();
    if (!child) {
        subject_list later = {0};
        bool succeeded = inspect(subject, *inspection, &later);
        FOR_LIST (other, later) {
            putchar('\n');
            succeeded &= inspect_apart(*other, inspection);
        }
        _exit(!fflush(stdout) && succeeded ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        complain("%s: cannot start a process to read it", subject.title);
    else if (WIFSIGNALED(status) && WTERMSIG(status) != SIGPIPE)
        complain("%s: the embedded IR is corrupt; rebuild the binary", subject.title);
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
        succeeded &= inspect_apart((struct subject){argv[i], argv[i], true}, &inspection);
    }
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
