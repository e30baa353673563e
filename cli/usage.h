/* Every command, flag and variable, in tables. The flag parser, the help, the manual and the completion
   derive from them. Each table ends with an empty row. */
#pragma once

enum { MAX_FLAGS = 8 };

struct flag {
    const char *name;
    const char *argument; /* "", " WORD", or "[=WORD]" if it may be left out */
    char letter;          /* what next_flag() returns */
    const char *help;
};

struct usage {
    const char *name, *operands, *help;
    struct flag flags[MAX_FLAGS];
};
extern const struct usage usages[];

struct variable {
    const char *name, *value, *help;
};
extern const struct variable variables[];
