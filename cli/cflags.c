/* `autojit cflags`: the flags that make a given compiler build a fat binary. */
#include "cli/commands.h"
#include "common/base/base.h"
#include "common/base/files.h"
#include "common/base/text.h"

#include <limits.h>
#include <llvm/Config/llvm-config.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OLDEST_PLUGIN = 19, MAX_OUTPUT = 1 << 16 };

struct compiler {
    const char *command; /* NULL for the Clang of autojit's own LLVM */
    long version;
    bool is_flang;
};

/* Its output, which the caller frees, or NULL if it fails. As in make, a command may be several words. */
static char *run_compiler(const char *command, const char *arguments, const char *plugin)
{
    setenv("AUTOJIT_COMPILER", command, true);
    setenv("AUTOJIT_PLUGIN", plugin, true);
    char *line =
        format("LC_ALL=C %s %s </dev/null 2>&1",
               access(command, X_OK) == 0 ? "\"$AUTOJIT_COMPILER\"" : "$AUTOJIT_COMPILER", arguments);
    FILE *pipe =
        popen(line, "re"); // NOLINT(cert-env33-c,bugprone-command-processor): running it is the point
    free(line);
    char *output = NULL;
    size_t size = 0;
    if (!pipe)
        return NULL;
    bool was_read = file_read(fileno(pipe), MAX_OUTPUT, &output, &size) == 0;
    if (pclose(pipe) == 0 && was_read)
        return output;
    free(was_read ? output : NULL);
    return NULL;
}

static bool identify(struct compiler *compiler, const char *origin)
{
    static const char *const banners[] = {"clang version ", "flang version ", "flang-new version "};
    char *output = run_compiler(compiler->command, "--version", "");
    compiler->version = 0;
    for (size_t i = 0; output && i < COUNT_OF(banners); i++) {
        const char *banner = strstr(output, banners[i]);
        if (banner)
            *compiler =
                (struct compiler){compiler->command, strtol(banner + strlen(banners[i]), NULL, 10), i > 0};
    }
    if (!output)
        complain("cannot run the compiler '%s'%s; name another with --compiler", compiler->command, origin);
    else if (!compiler->version)
        complain(
            "'%s'%s is %s LLVM IR; build with clang-%d, clang++-%d or flang-%d, and name it with --compiler",
            compiler->command, origin,
            strstr(output, "Free Software Foundation") ? "GCC, which cannot embed"
                                                       : "not Clang or Flang, which embed",
            LLVM_VERSION_MAJOR, LLVM_VERSION_MAJOR, LLVM_VERSION_MAJOR);
    free(output);
    return compiler->version;
}

static char *find_plugin(long version)
{
    static const char *const places[] = {".", "../lib/autojit"};
    char *found = NULL;
    for (size_t i = 0; !found && i < COUNT_OF(places); i++) {
        char *path = version == LLVM_VERSION_MAJOR ? format("%s/autojit-plugin.so", places[i])
                                                   : format("%s/autojit-plugin-%ld.so", places[i], version);
        found = beside_command(path);
        free(path);
    }
    return found;
}

/* A vendor's build of the same version may have LLVM linked in, or changed. */
static bool can_load(const struct compiler *compiler, const char *plugin)
{
    char *arguments = format("-O1 -fpass-plugin=\"$AUTOJIT_PLUGIN\" -S -o /dev/null -x %s -",
                             compiler->is_flang ? "f95" : "c");
    char *output = run_compiler(compiler->command, arguments, plugin);
    bool loaded = output;
    free(output);
    free(arguments);
    return loaded;
}

static bool print_without_plugin(const struct compiler *compiler)
{
    if (compiler->version > LLVM_VERSION_MAJOR)
        complain(
            "'%s' is newer than autojit's LLVM %d, which cannot read its IR; use clang-%d or upgrade autojit",
            compiler->command, LLVM_VERSION_MAJOR, LLVM_VERSION_MAJOR);
    if (!compiler->is_flang)
        return puts("-fembed-bitcode") > 0;
    if (compiler->version < OLDEST_PLUGIN || compiler->version >= LLVM_VERSION_MAJOR)
        complain("Flang needs the plugin, and there is none for '%s'; use flang-%d", compiler->command,
                 LLVM_VERSION_MAJOR);
    else
        complain("Flang needs the plugin; install llvm-%ld-dev and build autojit again", compiler->version);
    return false;
}

static bool print_flags(const struct compiler *compiler, const char *plugin)
{
    if (!plugin && !compiler->command) {
        complain("no autojit-plugin.so beside autojit or in ../lib/autojit");
        return false;
    }
    if (!plugin)
        return print_without_plugin(compiler);
    if (strpbrk(plugin, " \t\n")) {
        complain("a shell would split '%s'; move it to a path without spaces", plugin);
        return false;
    }
    if (!compiler->command || can_load(compiler, plugin))
        return printf("-fpass-plugin=%s\n", plugin) > 0;
    complain("'%s' cannot load %s", compiler->command, plugin);
    return print_without_plugin(compiler);
}

int cflags_command(int argc, char **argv)
{
    static char inherited[PATH_MAX]; /* a copy, as setenv() may move it */
    const char *variable = getenv("CC");
    (void)snprintf(inherited, sizeof inherited, "%s", variable ? variable : "");
    struct compiler compiler = {*inherited ? inherited : NULL, LLVM_VERSION_MAJOR, false};
    for (int flag; (flag = next_flag(argc, argv)) != -1; compiler.command = optarg)
        if (flag == '?')
            return EXIT_USAGE;
    if (optind < argc) {
        complain("unexpected argument '%s'; name a compiler with --compiler", argv[optind]);
        return EXIT_USAGE;
    }
    if (compiler.command && !identify(&compiler, compiler.command == inherited ? " (from $CC)" : ""))
        return EXIT_FAILURE;
    char *plugin = find_plugin(compiler.version);
    bool printed = print_flags(&compiler, plugin);
    free(plugin);
    return printed ? EXIT_SUCCESS : EXIT_FAILURE;
}
