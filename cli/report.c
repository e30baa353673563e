/* `autojit report`: merges reports into a table, a function's explanation, a config file or a page. */
#include "cli/commands.h"
#include "cli/summary.h"
#include "common/base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int report_command(int argc, char **argv)
{
    void (*print)(FILE *, const struct summary *) = print_table;
    const char *path = NULL, *function = NULL;
    for (int flag = 0; (flag = next_flag(argc, argv)) != -1;) {
        if (flag == '?')
            return EXIT_USAGE;
        if (print != print_table || function)
            return usage_error(argv[0], "give one of --config, --html and --explain");
        print = flag == 'c' ? print_config : flag == 'p' ? print_page : print;
        *(flag == 'e' ? &function : &path) = optarg;
    }
    if (optind == argc)
        return usage_error(argv[0], "name at least one report");
    struct summary summary;
    if (!summary_read(&summary, argv + optind, argc - optind))
        return EXIT_FAILURE;
    FILE *out = path ? fopen(path, "we") : stdout;
    if (function && !print_explanation(out, &summary, function))
        return EXIT_FAILURE;
    if (out && !function)
        print(out, &summary);
    if (out && !(ferror(out) | fclose(out)))
        return EXIT_SUCCESS;
    complain("%s: %s", path ? path : "standard output", strerror(errno));
    return EXIT_FAILURE;
}
