/* Globs over function names, as the config file writes them (docs/configuration.md). */
#pragma once
#include "common/base/base.h"

struct pattern {
    char *text;
    char *glob;   /* for fnmatch; NULL if the text has no wildcard or escape */
    char *anchor; /* a word that every matching symbol contains, mangled or not; may be empty */
};

/* The ways to spell one symbol, made only once a pattern needs them. Start from {symbol}. */
struct spellings {
    const char *symbol;
    char *full;            /* void ns::f<3>(int) */
    const char *signature; /* ns::f<3>(int) */
    char *instance;        /* ns::f<3> */
    char *plain;           /* ns::f */
};

struct pattern pattern_compile(const char *text);
bool pattern_matches(const struct pattern *pattern, struct spellings *name);
void spellings_free(struct spellings *name);
