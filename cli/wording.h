/* The words that the table and the page share. They hold users' text as it came; the caller frees them. */
#pragma once
#include "cli/summary.h"

struct figure {
    char text[32];
};
struct figure duration_figure(double ns);
struct figure gain_figure(const struct merged_clone *clone); /* "-" for NULL, or if it was not measured */
struct figure share_figure(const struct summary *summary, const struct row *row);

char *summary_title(const struct summary *summary);
char *summary_facts(const struct summary *summary);
char *row_title(const struct row *row);

/* Each of these hands its lines to `say`. */
struct speaker {
    void (*say)(const struct speaker *, const char *line);
    FILE *out;
    const char *before, *after; /* around each line */
};
void say_summary_remarks(const struct speaker *speaker, const struct summary *summary);
void say_row_remarks(const struct speaker *speaker, const struct summary *summary, const struct row *row);
void say_guards(const struct speaker *speaker, const struct merged_clone *clone);
void say_cost(const struct speaker *speaker, const struct row *row, const struct merged_clone *clone);
void say_history(const struct speaker *speaker, const struct merged_clone *clone);

/* A `say` for terminals and config files. */
void say_plainly(const struct speaker *speaker, const char *line);
