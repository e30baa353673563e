/* Keeps what autojit costs the application to a small share of its time, or of the time that clones have
 * saved. Pure. */
#pragma once
#include "specializer/model/job.h"

struct load_reading {
    double age_ns;
    double app_cpu_ns;
    double own_cpu_ns; /* of the supervisor and the keeper */
    double cores;      /* that the application may use, within any quota */
    double saved_ns;   /* of CPU time, by clones */
};

/* Start from {0}. */
struct budget {
    struct load_reading last, window;     /* the latter from when the load was last worked out */
    double load;                          /* the cores that the application keeps busy */
    double spent_ns;                      /* the CPU time of all jobs */
    double harm_ns;                       /* what all this has cost the application */
    double apart_spent_ns, apart_harm_ns; /* the unit's part of those two */
    unsigned poor_attempts;               /* in a row, that have gained little or nothing */
};

void budget_observe(struct budget *budget, struct load_reading now);
unsigned budget_idle_cores(const struct budget *budget);

/* Where a job ran. */
enum seat { SEAT_IDLE_CORE, SEAT_SIBLING, SEAT_BUSY_CORE };
void budget_charge(struct budget *budget, double cpu_ns, enum seat seat);

/* The CPU time that jobs may use now; negative if the budget is overdrawn. */
double budget_left_ns(const struct budget *budget);

/* A job that waits for a worker. */
struct bid {
    enum step step;
    enum purpose purpose;
    bool listed, is_loop;
    bool is_hottest;   /* no root that could still gain has more heat */
    bool is_under_way; /* its worker has the captured calls */
    bool has_clone;
    bool is_borrowed;    /* most of its heat is that of its callees */
    bool is_new;         /* it has not been profiled yet */
    double heat, cpu_ns; /* of the root: its share of recent time, and all its time */
    double call_ns;
    double look_ns;          /* what its latest profile has cost */
    size_t code_bytes, size; /* of the original's code, and of its IR */
    struct prospect prospect;
};

bool bid_has_tiny_calls(const struct bid *bid); /* false until they have been timed */
bool budget_allows(const struct budget *budget, const struct bid *bid);

/* The IR instructions that inlining may add to a root that has run for so long. */
size_t budget_growth(const struct budget *budget, double cpu_ns);

/* The unit is allowed by a rule of its own, so its cost keeps no root waiting. */
struct unit_bid {
    bool is_first;
    bool is_stored; /* for later runs, which then share its cost */
    size_t samples;
    double share;      /* of those, in code that it could take */
    size_t code_bytes; /* of the functions that they are in */
    bool is_narrow;    /* most are in a few small ones */
};
bool budget_allows_unit(const struct budget *budget, struct unit_bid bid);
bool budget_may_allow_unit(const struct budget *budget); /* for the best bid that there could be */
bool budget_covers_unit(double age_ns,
                        bool is_stored); /* a run of this age may lose what the unit costs it */
void budget_charge_apart(struct budget *budget, double cpu_ns, enum seat seat, double harm_ns);
