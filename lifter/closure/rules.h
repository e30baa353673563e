/* Fusion rules: gathers their marks, and verifies them against the functions' IR. */
#pragma once
#include "lifter/binary/marks.h"

struct rule {
    const struct image *image;
    const char *name;
    const struct mark *ends, *digest; /* begin and finish; either may be NULL */
    LIST(const struct mark *) steps;  /* the original, then its step */
    LIST(const struct mark *) releases;
    char *problem; /* NULL while none is known */
};

struct rules {
    LIST(struct rule) list;
};

struct rules rules_gather(const struct marks *marks);

/* Sets `problem` unless the rule is whole and its signatures fit. Parses IR: not for the supervisor. */
bool rule_verify(struct rule *rule);

/* Keeps the first problem. Returns false. */
bool rule_reject(struct rule *rule, const char *pattern, ...) PRINTF_LIKE(2);
