/* Which root goes next, where it is entered, and how closely it is looked at. Pure. */
#pragma once
#include "specializer/policy/budget.h"

/* The share of the time that so many of all the samples stand for; 0 until there are enough to be sure. */
double choice_heat(double samples, double all, bool has_idle_core);

/* How much of a function's heat its callers get, from 0 to 1, where its calls take this long. */
double choice_heat_passed(double call_ns, bool is_under_way);

/* The larger goes first; 0 is not to go at all. `least_heat` is the share from which a function is hot. */
double choice_urgency(const struct bid *bid, double age_ns, double least_heat);

/* A way into a function: its entry, or one of its loops. */
struct way_in {
    uint64_t arrivals;
    bool is_outermost; /* nothing further out can come again */
};

/* The first of the ways, outermost first, that control passes often enough; -1 if it is too early to tell. */
int choice_way_in(const struct way_in *ways, size_t count, uint64_t watched_ns, bool is_eager);

struct capture_case {
    enum purpose purpose;
    const struct knowledge *known;
    bool listed, is_eager, seeks_cycle, has_queue;
    double age_ns;
};
struct capture choice_capture(struct capture_case given);

/* Whether a profiled root is worth a compile; if not, why. */
enum reason choice_compile(struct prospect prospect, double call_ns, bool has_idle_core);
