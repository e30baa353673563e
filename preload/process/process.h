/* What the library knows of its process. It is copied at the start, because the program may later change its
   environment, directory and affinity. Apart from process_init(), safe in a signal handler and the keeper. */
#pragma once
#include "common/protocol/channel.h"
#include "targets/freestanding/sys.h"

#include <limits.h>
#include <sched.h>

enum { MAX_VARIABLES = 32 };

struct process {
    /* Set for good before a seccomp filter: from then on the library makes no system call. */
    _Atomic bool silent;
    bool logging, configured, one_cpu;
    const char *report; /* AUTOJIT_REPORT, or NULL */
    long rank;          /* -1 outside MPI */
    const char *library;
    char *variables[MAX_VARIABLES + 1]; /* AUTOJIT_* */
    char *library_path;                 /* LD_LIBRARY_PATH=..., or NULL */
    const char *_Atomic obstacle;       /* why no compiler runs, or NULL */
    cpu_set_t affinity;
    const char *directory; /* NULL if it is unknown */
    struct app_facts facts;
};
extern struct process process;

void process_init(void);
void process_forked(void);

/* False once silent, and in a child of vfork or of a raw clone, which runs no fork handlers. */
bool process_is_ours(void);

/* Runs a function that opens and closes files, where the program cannot see their descriptors. False if that
   takes a thread, and none can start. */
bool process_use_files(void (*function)(void *), void *argument);

/* A relative path is taken from the directory that the program started in. */
void process_path(struct text *text, const char *path);

/* With AUTOJIT_LOG, one line on stderr. */
void process_log(const char *subject, const char *message);

/* Logs why no compiler runs from now on, and keeps that for the report. */
void process_note_obstacle(const char *obstacle);

/* REASON_STOOD_DOWN with this obstacle, or REASON_NO_IR if that is NULL. */
void process_add_reason(struct text *text, const char *obstacle);
