/* All that the application and the compiler process say to each other. */
#pragma once
#include "common/protocol/units.h"

enum { SAMPLE_STACK_SIZE = 3072, DWARF_RSP = 7, DWARF_RIP = 16 };

/* The first sample waits this long. A run that is over by then could gain nothing, and a single sample would
   cost it a measurable share. */
enum { GRACE_NS = 22 * MS };

/* gdb's struct jit_code_entry. */
struct debugger_entry {
    uint64_t next, previous;
    uint64_t object, size;
};

struct sample {
    uint64_t registers[DWARF_RIP + 1]; /* in DWARF's order */
    uint32_t cpu, stack_size;
    uint8_t stack[SAMPLE_STACK_SIZE]; /* from the stack pointer up */
};

/* Stops one call for a moment, so that its memory can be copied while it holds still.
   Generated code takes it from ARMED to CLAIMED by compare-and-swap, records its arguments, and calls
   `hold_function(hold)`, which fills in the rest, goes to HELD and sleeps. */
enum hold_state { HOLD_IDLE, HOLD_ARMED, HOLD_CLAIMED, HOLD_HELD };
struct hold {
    uint32_t state;
    uint32_t limit_ns;
    uint64_t thread_pointer, stack_pointer;
    uint32_t mxcsr;
    uint16_t x87_control;
};

/* Functions as the application's global scope binds them; a clone may need them though its original did not.
 */
// clang-format off
#define RUNTIME_FUNCTIONS(X) \
    X(memcpy) X(memmove) X(memset) X(memcmp) X(bcmp) X(strlen) X(__tls_get_addr) \
    X(malloc) X(calloc) X(realloc) X(free) X(malloc_usable_size)
// clang-format on
enum runtime_function {
#define X(name) RUNTIME_##name,
    RUNTIME_FUNCTIONS(X)
#undef X
        RUNTIME_COUNT
};

/* Where a thread's stack has room to spare: in its first quarter, or else in a narrow band around the depth
 * at which it works. Both are 0 if that is unknown. */
struct stack_window {
    uint64_t floor, span;
};

/* What clones read of the library, under the name CLONE_WORDS. */
#define CLONE_WORDS "autojit.words"
#define CHANGING_WORDS CLONE_WORDS ".now" /* the same, for a field that may change during a call */
enum { CUT_HEIGHTS = 4 };
struct clone_words {
    uint64_t has_aliases; /* some writable memory is mapped twice, so addresses prove nothing about overlap */
    uint64_t is_filtered; /* by seccomp, so a clone may make no system call of its own */
    int64_t window_offset;             /* of each thread's struct stack_window, from its thread pointer */
    int64_t errno_offset;              /* the same for errno */
    uint64_t trip_limits[CUT_HEIGHTS]; /* 0, but in the snapshots of a call that is too long to run whole */
};

enum { MAX_PERMANENT_OBJECTS = 512, MAX_TEXTS = 64 };

/* An executable segment of a fat object. */
struct text_segment {
    uint64_t start, end; /* whole pages; both are 0 once it is unloaded */
    uint64_t offset;     /* in its file */
    uint64_t touched;    /* the program has changed its rights, or what is mapped there */
};

struct app_facts {
    int32_t pid, keeper_pid; /* /proc/KEEPER shows the application's address space, even after it runs exec */
    uint32_t forked;         /* a child of fork, rather than a newly started program */
    uint64_t start_ns;       /* CLOCK_MONOTONIC in the constructor, or at the fork */
    uint64_t arena_code, arena_data, arena_end;
    uint64_t frame_table; /* the library's .eh_frame_hdr, which also lists the arena's frames */
    uint64_t heap_end;    /* the program break, when the keeper started */
    uint64_t hold_function;
    uint64_t clone_words;
    uint64_t waiter;        /* a struct hold, HELD while a thread is in autojit_wait() */
    uint64_t debugger_list; /* see debugger.h */
    uint64_t runtime[RUNTIME_COUNT];
    uint32_t restarted;       /* an earlier compiler of this process has run, and written the report */
    uint32_t early_samples;   /* in fat code, while there was no keeper */
    uint32_t dumpable;        /* other processes of its user may look into it */
    uint32_t text_count;      /* past MAX_TEXTS, some that were touched are not listed */
    uint32_t permanent_count; /* objects loaded at the start, which are never unloaded */
    uint64_t permanent_bases[MAX_PERMANENT_OBJECTS];
    struct text_segment texts[MAX_TEXTS];
};

/* What the application's control groups and resource limits leave. */
struct app_limits {
    uint64_t spare_processes;
    double cpu_quota;
};
enum { FEWEST_PROCESSES = 7 }; /* the keeper, the supervisor, and one worker with its stages */

/* Files of the application's directory in /proc. */
#define APP_FILE_NAMES "maps", "exe", "cmdline"
enum app_file { APP_MAPS, APP_PROGRAM, APP_COMMAND_LINE };

/* The compiler's descriptors, all SOCK_SEQPACKET: the events, and a lane of requests each for the supervisor
 * and its workers. The application's stderr comes after them, out of the way of the loader's complaints. */
enum { EVENT_FD = 3, SUPERVISOR_FD = 5, MAX_WORKERS = 24, LANES = 1 + MAX_WORKERS };
enum { APP_STDERR_FD = SUPERVISOR_FD + 2 * LANES };

static inline int lane_fd(unsigned lane)
{
    return SUPERVISOR_FD + 2 * (int)lane;
}

enum {
    MAX_PAYLOAD = 64 << 10,
    MAX_SITES = 2048,
    MAX_STUB_PAGES = 4096,
    MAX_PATCH_SIZE = 8,
    STUB_FILLER = 0xcc
};

/* Name, then: arguments [payload] -> result [payload]. */
#define REQUESTS(X)                                                                       \
    X(facts)      /* -> [struct app_facts] */                                             \
    X(read)       /* address, size -> [bytes] */                                          \
    X(write)      /* address [bytes] */                                                   \
    X(ready)      /* lets the constructor return */                                       \
    X(resume)     /* ticket */                                                            \
    X(samples)    /* capacity -> [struct sample...] */                                    \
    X(period)     /* nanoseconds */                                                       \
    X(hold)       /* address, timeout, limit -> [struct hold], once a thread is held */   \
    X(release)    /* address */                                                           \
    X(reserve)    /* code size, data size, cap -> [code address, data address] */         \
    X(commit)     /* address [code] */                                                    \
    X(frames)     /* [pairs of code address and FDE address] */                           \
    X(discard)    /* address, size */                                                     \
    X(stub_pages) /* -> [addresses] */                                                    \
    X(place_stub) /* address [code] */                                                    \
    X(find_site)  /* key -> index [struct site_facts]; of the next site if none has it */ \
    X(open_site)  /* index, unload count [struct site_plan], with the file */             \
    X(aim_site)   /* index, target, whether it settles there */                           \
    X(limits)     /* -> [struct app_limits] */                                            \
    X(open)       /* enum app_file -> the file */
enum request_kind {
#define X(name) REQUEST_##name,
    REQUESTS(X)
#undef X
        REQUEST_COUNT
};

struct request {
    uint64_t sequence, kind, arguments[3];
};

struct reply {
    uint64_t sequence; /* the request's */
    uint64_t unload_count;
    uint64_t kernel_board; /* its address, once the program has launched a GPU kernel */
    int64_t result;        /* or a negative errno */
};

/* The control message that passes a descriptor along with a request or a reply. */
struct passed_file {
    uint64_t length;
    int32_t level, type, fd;
};
#define PASSED_FILE(fd) ((struct passed_file){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS, fd})

struct event {
    uint32_t ticket, exiting;
};

struct site_plan {
    uint64_t key;      /* the function's address, or the loop's slot */
    uint64_t original; /* 0 for a loop, which needs nothing below */
    uint64_t address, size;
    uint8_t before[MAX_PATCH_SIZE], after[MAX_PATCH_SIZE];
    uint64_t page_offset; /* in the file */
};

struct site_facts {
    uint64_t slot, arrivals; /* addresses in the arena's data */
    uint64_t original, settled;
    uint64_t open;
};
