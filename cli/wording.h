/* The words that the table, the explanation and the page share. They hold users' text as it came; the caller
   frees them. */
#pragma once
#include "cli/summary.h"

struct figure {
    char text[32];
};
struct figure duration_figure(double ns);
struct figure gain_figure(double gain); /* "-" unless it is positive */
struct figure share_figure(const struct summary *summary, double cpu_ms);
struct figure row_share(const struct summary *summary, const struct row *row); /* "GPU" for a kernel */

/* What the program's CPU time would have been without autojit, over what it was; 0 if the reports do not say.
 */
double summary_gain(const struct summary *summary);

char *summary_title(const struct summary *summary);
char *summary_facts(const struct summary *summary);
char *row_title(const struct row *row, size_t width);
const char *row_mark(const struct row *row); /* "", " [on trial]" or " [cautious]" */

/* Each of these hands its lines to `say`. */
struct speaker {
    void (*say)(const struct speaker *, const char *line);
    FILE *out;
    const char *before, *after; /* around each line */
    size_t width;               /* at which say_plainly() wraps; 0 if it does not */
};
void say_savings(const struct speaker *speaker, const struct summary *summary);
void say_parts(const struct speaker *speaker, const struct summary *summary);
void say_imbalance(const struct speaker *speaker, const struct summary *summary);
void say_summary_remarks(const struct speaker *speaker, const struct summary *summary);
void say_row_remarks(const struct speaker *speaker, const struct summary *summary, const struct row *row);
void say_guards(const struct speaker *speaker, const struct merged_clone *clone);
void say_cost(const struct speaker *speaker, const struct row *row, const struct merged_clone *clone);
void say_history(const struct speaker *speaker, const struct merged_clone *clone);

/* Whether it was withdrawn everywhere, and the clone before it in the row has the same guards. One line then
   says enough. */
bool clone_is_spare(const struct row *row, const struct merged_clone *clone);
void say_spare(const struct speaker *speaker, const struct merged_clone *clone);

/* The row's values and loops, under their source lines. */
struct annotators {
    const struct speaker *file, *code, *gain, *obstacle, *hint;
};
bool row_has_annotations(const struct row *row);
void say_annotations(const struct annotators *speakers, const struct row *row);

/* Frees the line, which may be NULL. */
void say(const struct speaker *speaker, char *line);

/* A `say` for terminals and config files. */
void say_plainly(const struct speaker *speaker, const char *line);
