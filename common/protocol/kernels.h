/* What the library and the compiler share about GPU kernels. It all lies in the application, whose threads
   do the driver's calls; the compiler reads and writes it through the keeper. */
#pragma once
#include "common/protocol/units.h"

enum {
    MAX_KERNELS = 512,
    MAX_KERNEL_CASES = 8,
    MAX_PARAMETERS = 128,
    MAX_KERNEL_VARIABLES = 32,
    MAX_BUFFERS = 64,
    RECENT_LAUNCHES = 32,
    MAX_TRIAL_LAUNCHES = 16, /* of each arm */
    KERNEL_NAME_SIZE = 2048,
    PARCEL_SIZE = 32 << 20,
};

/* All that a guard can test. */
struct launch {
    union {
        struct {
            uint32_t block[3], shared_bytes;
            uint8_t parameters[1024];
        };
        uint64_t words[130];
    };
};

struct launch_guard {
    struct launch mask, value;
};

/* Looks at the first `words`. */
static inline bool launch_passes(const struct launch *launch, const struct launch_guard *guard, size_t words)
{
    for (size_t i = 0; i < words; i++)
        if ((launch->words[i] & guard->mask.words[i]) != guard->value.words[i])
            return false;
    return true;
}

/* The compiler's account of a clone. It holds nothing that differs between runs. */
struct case_plan {
    struct launch_guard guard;
    uint64_t variable_count;
    struct kernel_variable {
        uint64_t index, size; /* the first in struct device_ir */
        uint64_t is_mirrored; /* the clone reads a copy in its own constant memory */
    } variables[MAX_KERNEL_VARIABLES];
    uint64_t rehearses, compares; /* without the second, a rehearsal checks only the accesses */
    uint64_t trial_launches;      /* of each arm */
};

/* The library takes a case through these, and passes over what its plan does not ask for. */
enum case_stage { CASE_PLANNED, CASE_LOADED, CASE_REHEARSING, CASE_ON_TRIAL, CASE_READY, CASE_FAILED };
enum case_verdict { CASE_UNDECIDED, CASE_LIVE, CASE_OFF };
enum case_fault { FAULT_NONE, FAULT_DRIVER, FAULT_MEMORY, FAULT_STRAYS, FAULT_VARIES, FAULT_DIFFERS };

struct kernel_case {
    struct case_plan plan;
    _Atomic uint64_t verdict; /* the compiler's */
    struct case_progress {
        _Atomic uint64_t stage, hits;
        uint64_t fault, error; /* the second is the driver's */
        uint64_t rehearsals;
        struct timed_launch {
            double ns, blocks;
        } timed[2][MAX_TRIAL_LAUNCHES]; /* the original's, then the clone's */
    } progress;
};

/* The compiler gives an order. The next launch starts a thread for it, which clears it when it is done. */
enum kernel_order {
    ORDER_NONE,
    ORDER_FETCH, /* the module's struct device_ir into the parcel */
    ORDER_LOAD,  /* the next case, whose PTX is in the parcel */
    ORDER_PLACE, /* the library gives itself these two: the compiled case into the context, at a launch */
    ORDER_BIND,  /* and then to the program's variables */
};

struct kernel_record {
    struct kernel_head {
        _Atomic uint64_t order, case_count;
        uint64_t parcel, parcel_size;
        uint64_t stub;         /* the host's function that stands for the kernel */
        uint64_t has_ir, fits; /* the second unless it has clusters, or too many parameters */
        uint64_t driver_version, processors;
        uint64_t parameter_count;
        uint16_t offsets[MAX_PARAMETERS], sizes[MAX_PARAMETERS];
        char name[KERNEL_NAME_SIZE];
    } head;
    struct launch recent[RECENT_LAUNCHES]; /* a ring of those that no case took */
    struct kernel_case cases[MAX_KERNEL_CASES];
};

struct kernel_board {
    _Atomic uint64_t count;
    struct kernel_tally {
        uint64_t record;
        uint64_t launches, misses;
        double original_ns; /* of a recent launch that no case took; 0 until one has been timed */
        double gpu_ns;      /* of all launches, from those that were timed */
        uint64_t is_retired;
        _Atomic uint64_t is_promising; /* the compiler's: a clone may come soon */
    } tallies[MAX_KERNELS];
};

/* The symbols of a clone's module. */
#define CLONE_KERNEL "autojit_clone"
#define CHECKED_KERNEL "autojit_checked" /* the original, with a check before each access */
#define CLONE_MIRROR "autojit_mirror_"   /* and the place in struct case_plan */
struct clone_setting {                   /* autojit_setting, in constant memory */
    uint64_t variables[MAX_KERNEL_VARIABLES];
    uint64_t patience_ns; /* for one thread of the checked kernel */
    uint64_t buffer_count;
    struct range buffers[MAX_BUFFERS + 1]; /* an empty one comes last */
};
struct clone_findings { /* autojit_findings */
    uint64_t hash, has_strayed;
};
