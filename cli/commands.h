/* The commands of `autojit`. Each gets its own name as argv[0], and returns the exit status. */
#pragma once
#include <getopt.h>

enum { EXIT_USAGE = 2 };
/* As env(1) has them. */
enum { EXIT_OWN_FAILURE = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNALLED = 128 };

#define COMMANDS(X) X(run) X(compare) X(inspect) X(report) X(cache) X(cflags)
int run_command(int argc, char **argv);
int compare_command(int argc, char **argv);
int cache_command(int argc, char **argv);
int report_command(int argc, char **argv);
int inspect_command(int argc, char **argv);
int cflags_command(int argc, char **argv);

/* The letter of the command's next flag (cli/usage.c), with optarg set; -1 at the operands, with optind set;
   '?' once a mistake has been printed. */
int next_flag(int argc, char **argv);

/* Prints the mistake and where to find help, and returns EXIT_USAGE. */
int usage_error(const char *command, const char *mistake);

/* The real path of a file that is given relative to this executable's directory, or NULL if it is absent.
   The caller frees it. */
char *beside_command(const char *relative);
