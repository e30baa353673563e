/* The user's wishes: AUTOJIT_CONFIG and AUTOJIT_OPTIONS. */
#pragma once
#include "common/base/base.h"

struct hot_rule {
    char *pattern;
    LIST(char *) arguments; /* names, or positions from 1; empty means "choose" */
    unsigned line;
    bool matched; /* set by config_hot() */
};

/* Reads the file (or NULL), then the overrides (or NULL), into `options` and the rules below.
   A mistake gets one line on stderr and the result false. */
bool config_load(const char *path, const char *overrides);

/* Both match a symbol's mangled and demangled names, the latter with or without its parameters. */
struct hot_rule *config_hot(const char *symbol);
bool config_never(const char *symbol);

const struct hot_rule *config_hot_rules(size_t *count);
const char *config_never_rule(size_t index); /* its pattern; NULL past the last */

/* One line on stderr, with the place of the rule in its file. */
void config_complain(const struct hot_rule *rule, const char *mistake);

/* One line on stderr for each hot rule that no call of config_hot() has matched. */
void config_warn_unmatched(void);
