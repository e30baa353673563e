/* `autojit cache`: shows or removes the entries of a cache directory. */
#include "specializer/cache/cache.h"
#include "cli/commands.h"
#include "cli/wording.h"
#include "common/base/text.h"
#include "specializer/cache/store.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

#define ACTIONS "list|clear"
#define COLUMNS "%-16s  %8s  %6s  "
enum { LIST_ENTRIES, CLEAR_ENTRIES };

static size_t kilobytes(uint64_t size)
{
    return align_up(size, 1024) / 1024;
}

static void print_entry(const struct store_file *file)
{
    struct cache_label label;
    bool has_label = store_peek(file->path, &label, sizeof label) && cache_label_is_sound(&label);
    char time[32] = "", *size = format("%zu kB", kilobytes(file->size));
    char *clones = has_label ? format("%u", label.clone_count) : format("-");
    (void)strftime(time, sizeof time, "%F %R", localtime(&(time_t){(time_t)(file->used_ns / SECOND)}));
    printf(COLUMNS, time, size, clones);
    say(&(struct speaker){say_plainly, stdout, "", "\n", 0},
        !has_label   ? format("(a program's index, or an entry of another version)")
        : label.loop ? format("loop %u in %s, of %s", label.loop, label.function, label.file)
                     : format("%s, of %s", label.function, label.file));
    free(clones);
    free(size);
}

int cache_command(int argc, char **argv)
{
    if (next_flag(argc, argv) != -1)
        return EXIT_USAGE;
    int action = optind < argc ? word_index(argv[optind], ACTIONS) : -1;
    if (optind < argc && action < 0) {
        complain("%s", unknown_word("action", argv[optind], ACTIONS));
        return EXIT_USAGE;
    }
    if (argc - optind != 2)
        return usage_error(argv[0], "give list or clear, and one directory");
    store_files files = {0};
    int result = store_list(argv[optind + 1], &files);
    if (result < 0) {
        complain("%s: %s", argv[optind + 1], strerror(-result));
        return EXIT_FAILURE;
    }
    if (action == LIST_ENTRIES && files.count)
        printf(COLUMNS "FUNCTION\n", "LAST USED", "SIZE", "CLONES");
    size_t count = 0, size = 0;
    FOR_LIST (file, files) {
        if (action == LIST_ENTRIES)
            print_entry(file);
        if (action == CLEAR_ENTRIES && unlink(file->path) < 0 && errno != ENOENT)
            complain("%s: %s", file->path, strerror(errno));
        else
            count++, size += file->size;
    }
    printf("%zu entr%s, %zu kB%s\n", count, count == 1 ? "y" : "ies", kilobytes(size),
           action == CLEAR_ENTRIES ? ", removed" : "");
    return count == files.count && fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
