#include "cli/usage.h"

// clang-format off
const struct usage usages[] = {
    {"run", "[FLAG]... [--] COMMAND [ARGUMENT]...", "Run a command under the library.", {
        {"report", "[=FILE]", 'r', "Print a table on stderr at the end; with FILE, write the report there instead."},
        {"config", " FILE", 'c', "Read this config file."},
        {"cache", " DIR", 'd', "Keep clones between runs in this directory."},
        {"options", " LIST", 'o', "Set options, as in level=v3,tune=false."},
        {"log", "", 'l', "Print one line on stderr per decision."}}},
    {"compare", "[FLAG]... [--] COMMAND [ARGUMENT]...", "Time a command plain and under the library, and compare its output.", {
        {"runs", " N", 'n', "Run it this many times each way. The default is 5."},
        {"config", " FILE", 'c', "Read this config file."},
        {"cache", " DIR", 'd', "Keep clones between runs in this directory."},
        {"options", " LIST", 'o', "Set options, as in level=v3,tune=false."}}},
    {"inspect", "[FLAG]... BINARY...", "Say whether a binary is fat, and what in it can be specialized.", {
        {"all", "", 'a', "Check every function, not only the largest."},
        {"function", " GLOB", 'f', "Check only the functions whose names match."}}},
    {"report", "[FLAG] REPORT...", "Merge reports, and print them as a table.", {
        {"explain", " FUNCTION", 'e', "Show its values and loops instead, beside their source lines."},
        {"config", "[=FILE]", 'c', "Write a config file instead, to stdout or FILE."},
        {"html", "[=FILE]", 'p', "Write one self-contained page instead, to stdout or FILE."}}},
    {"cache", "list|clear DIR", "Show or remove the entries of a cache.", {{0}}},
    {"cflags", "[FLAG]", "Print the flags that make Clang or Flang build a fat binary.", {
        {"compiler", " NAME", 'c', "The compiler that will get them. The default is $CC, or else clang-22."}}},
    {0},
};

const struct variable variables[] = {
    {"AUTOJIT_CONFIG", "FILE", "The config file."},
    {"AUTOJIT_OPTIONS", "LIST", "Options, as in level=v3,tune=false. They override the file."},
    {"AUTOJIT_LOG", "1", "Print one line on stderr per decision."},
    {"AUTOJIT_REPORT", "FILE", "Write the report. %p is the pid, %r the MPI rank, %h the host."},
    {"AUTOJIT_CACHE", "DIR", "Keep clones between runs. They hold the program's values."},
    {0},
};
// clang-format on
