/* Reports, read and merged: one row for each function or loop, whichever processes it was hot in. */
#pragma once
#include "specializer/report/report.h"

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

/* Clones that have the same guards and variant, at most one from each process. */
struct merged_clone {
    json_t *first; /* one of them, for what they have in common */
    struct lines cases;
    unsigned copies, withdrawn, cached, on_trial;
    unsigned last_process;
    json_t *sums; /* by field, as in "hits" or "before.ns": [total, how many clones gave it] */
    LIST(struct span) spans;
};

/* What one process spent on a row. */
struct part {
    unsigned process;
    enum root_state state;
    double cpu_ms, gain; /* the latter is 0 if unknown */
};

struct row {
    char *name, *symbol, *file; /* the last two may be empty */
    unsigned loop, line, order;
    LIST(struct part) parts;
    double cpu_ms, saved_ms;
    double launches, gpu_ms, gpu_saved_ms; /* of a GPU kernel */
    bool has_cause;                        /* some report gave a reason that the user can act on */
    bool should_list;                      /* its advice is to list it as hot */
    json_t *remarks;                       /* reasons and notes, as keys */
    json_t *values;                        /* from the first report that has any; may be NULL */
    json_t *clone_index;                   /* by guards and variant */
    LIST(struct merged_clone) clones;
};

struct process {
    long rank;                /* -1 outside MPI */
    double work_ms, saved_ms; /* the first is in fat code, since a rank that waits spins in a library */
};

struct summary {
    LIST(struct process) processes;
    double elapsed_ms, cpu_ms;  /* the longest, and the total */
    json_t *times;              /* sums of the reports' own figures, as a merged clone has them */
    json_t *programs, *remarks; /* as keys */
    json_t *row_index;
    LIST(struct row) rows;
};

/* Hottest first. False, after one line on stderr, if a file is not a report that this version reads. */
bool summary_read(struct summary *summary, char *const *paths, size_t count);

/* The best that any process reached. */
enum root_state row_state(const struct row *row);

unsigned row_count(const struct row *row, enum root_state state); /* of processes */

/* Over the original, in the processes that reached its state; 0 if it was not measured. */
double row_gain(const struct row *row);

/* It took under 1% of the time, and there is nothing to say about it. */
bool row_is_minor(const struct summary *summary, const struct row *row);

/* The clone that speaks for the row, or NULL: the one that most processes kept, else the last that was tried.
 */
const struct merged_clone *row_clone(const struct row *row);

/* These are negative where no report gives the field. */
double sums_total(const json_t *sums, const char *field);
double clone_mean(const struct merged_clone *clone, const char *field);
double clone_gain(const struct merged_clone *clone);

/* Of a field that may be missing or of another type: "", and 0. */
const char *text_at(const json_t *object, const char *key);
double number_at(const json_t *object, const char *key);

void print_table(FILE *out, const struct summary *summary);
void print_config(FILE *out, const struct summary *summary);
void print_page(FILE *out, const struct summary *summary);

/* For the rows that the glob names. False, after one line on stderr, if there are none. */
bool print_explanation(FILE *out, const struct summary *summary, const char *glob);
