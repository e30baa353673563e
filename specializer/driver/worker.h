/* One attempt at a root, in a process of its own, so that a crash or a runaway compile loses nothing else. */
#pragma once
#include "specializer/model/root.h"

struct job {
    struct roots *roots;
    struct root *root;
    double heat; /* its share of recent time */
    double budget_ns;
    bool has_new_caller;
    bool thrifty; /* no core is idle, so compiling takes time from the application */
    bool counts_hits;
    int news_fd; /* a byte here makes the supervisor write the report */
};

/* Does root->task, and sets the next one. */
void work(const struct job *job);
