/* Reports, read and merged: one row for each function or loop, whichever processes it was hot in. */
#pragma once
#include "specializer/driver/report.h"

#include <jansson.h>
#include <stdio.h>

enum { STATE_COUNT = ROOT_REVERTED + 1 };

struct lines {
    LIST(char *) list;
};

/* When one process ran a clone. */
struct span {
    unsigned process;
    double from_ms, to_ms;
    bool withdrawn;
};

/* The clones of all processes that have the same guards and variant. */
struct merged_clone {
    json_t *first; /* one of them, for what they have in common */
    struct lines cases;
    unsigned copies, withdrawn, cached;
    json_t *sums; /* by field, as in "hits" or "before.ns": [total, how many clones gave it] */
    LIST(struct span) spans;
};

struct row {
    char *name, *symbol, *file; /* the last two may be empty */
    unsigned loop, line, order;
    unsigned states[STATE_COUNT]; /* how many processes ended in each */
    double cpu_ms;
    json_t *remarks;     /* reasons and notes, as keys */
    json_t *clone_index; /* by guards and variant */
    LIST(struct merged_clone) clones;
};

struct summary {
    unsigned processes;
    double elapsed_ms, cpu_ms;  /* the longest, and the total */
    json_t *programs, *remarks; /* as keys */
    json_t *row_index;
    LIST(struct row) rows;
};

/* Hottest first. False, after one line on stderr, if a file is not a report that this version reads. */
bool summary_read(struct summary *summary, char *const *paths, size_t count);

/* The best that any process reached. */
enum root_state row_state(const struct row *row);

/* The clone that speaks for the row, or NULL: the one that most processes kept, else the last that was tried.
 */
const struct merged_clone *row_clone(const struct row *row);

/* These are negative where no report gives the field. */
double clone_total(const struct merged_clone *clone, const char *field);
double clone_mean(const struct merged_clone *clone, const char *field);
double clone_gain(const struct merged_clone *clone);

void print_table(FILE *out, const struct summary *summary);
void print_config(FILE *out, const struct summary *summary);
void print_page(FILE *out, const struct summary *summary);
