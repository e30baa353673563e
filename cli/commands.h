/* The commands of `autojit`. Each gets its own name as argv[0], and returns the exit status. */
#pragma once

enum { EXIT_USAGE = 2 };

int run_command(int argc, char **argv);
int report_command(int argc, char **argv);
int inspect_command(int argc, char **argv);
int cflags_command(int argc, char **argv);
