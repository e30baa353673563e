#include "specializer/policy/budget.h"

#include "specializer/model/tunables.h"

#include <math.h>

enum { LOAD_WINDOW_NS = 10 * MS, PATCHING_NS = 40 * US };
static const double IDLE_ENOUGH = 0.6; /* of a core */

void budget_observe(struct budget *budget, struct load_reading now)
{
    /* With no idle core, the keeper and the supervisor take their time from the application too. */
    bool had_idle_core = budget_idle_cores(budget) || !budget->last.age_ns;
    if (!had_idle_core)
        budget->harm_ns += fmax(now.own_cpu_ns - budget->last.own_cpu_ns, 0) / now.cores;
    budget->last = now;
    if (budget->window.age_ns && now.age_ns - budget->window.age_ns < LOAD_WINDOW_NS)
        return;
    /* Our own work hides some of the application's, so the estimate falls slowly. */
    double load = (now.app_cpu_ns - budget->window.app_cpu_ns) / (now.age_ns - budget->window.age_ns);
    budget->load = fmax(load, 0.95 * budget->load + 0.05 * load);
    budget->window = now;
}

unsigned budget_idle_cores(const struct budget *budget)
{
    return budget->last.cores > 1 ? (unsigned)fmax(budget->last.cores - budget->load + 1 - IDLE_ENOUGH, 0)
                                  : 0;
}

void budget_charge(struct budget *budget, double cpu_ns, enum seat seat)
{
    double harm = seat == SEAT_BUSY_CORE ? 1 / budget->last.cores
                  : seat == SEAT_SIBLING ? SIBLING_HARM / fmax(budget->load, 1)
                                         : NEIGHBOUR_HARM;
    budget->spent_ns += cpu_ns;
    budget->harm_ns += PATCHING_NS + cpu_ns * harm;
}

double budget_left_ns(const struct budget *budget)
{
    const struct load_reading *now = &budget->last;
    double left = FREE_HARM_NS + HARM_SHARE * now->age_ns +
                  SAVINGS_SHARE * now->saved_ns / fmax(budget->load, 1) - budget->harm_ns +
                  budget->apart_harm_ns;
    if (!budget_idle_cores(budget))
        return left * now->cores;
    return left < 0 ? left
                    : FREE_CPU_NS + CPU_SHARE * now->age_ns - budget->spent_ns + budget->apart_spent_ns;
}

bool bid_has_tiny_calls(const struct bid *bid)
{
    return bid->call_ns > 0 && bid->call_ns <= TINY_CALL_NS;
}

/* Each attempt that has failed makes the next less likely to pay. */
static double confidence(const struct budget *budget)
{
    return 1 / pow(1 + budget->poor_attempts, 2);
}

static bool has_fair_odds(const struct bid *bid)
{
    return prospect_reshaped(bid->prospect) * bid->heat >= FAIR_ODDS &&
           bid->prospect.coverage >= GOOD_COVERAGE;
}

static double compile_credit_ns(const struct budget *budget, double cpu_ns)
{
    return (COMPILE_CREDIT_NS + CREDIT_SHARE * cpu_ns) / (1 + budget->poor_attempts);
}

/* A tiny call leaves the credit to its caller, which has its heat. */
static double look_credit_ns(const struct budget *budget, const struct bid *bid)
{
    if (bid->heat < MUCH_HEAT || (!bid->is_loop && bid_has_tiny_calls(bid)))
        return 0;
    /* A new root can afford its look after one at the program's set-up. */
    return bid->is_new ? 2 * LOOK_CREDIT_NS + LOOK_SHARE * bid->cpu_ns * confidence(budget) : LOOK_CREDIT_NS;
}

size_t budget_growth(const struct budget *budget, double cpu_ns)
{
    double spare_ns = fmax(budget_left_ns(budget), 0) + COMPILE_CREDIT_NS / 2 + HARM_SHARE * cpu_ns;
    return budget_idle_cores(budget) ? TREE_LIMIT : (size_t)fmin(spare_ns / COMPILING_NS, TREE_LIMIT);
}

bool budget_allows(const struct budget *budget, const struct bid *bid)
{
    double left = budget_left_ns(budget);
    if (bid->listed && bid->purpose == PURPOSE_SPECIALIZE)
        return true;
    /* An attempt that has begun is finished, where that costs the application nothing. Earlier phases cannot
       use up the turn of a root that takes most of the time. */
    bool dominates = bid->purpose == PURPOSE_SPECIALIZE && bid->heat >= 2 * MUCH_HEAT;
    double stake_ns = bid->purpose == PURPOSE_SPECIALIZE && budget->poor_attempts < POOR_ATTEMPTS
                          ? LIKELY_SAVING * bid->heat * budget->last.age_ns
                          : 0;
    if (budget_idle_cores(budget) || bid->step == STEP_BASELINE || bid->step == STEP_AUDIT)
        return left + (dominates ? LOOK_CREDIT_NS : fmin(stake_ns, LOOK_CREDIT_NS)) >= 0 || bid->is_under_way;
    if (bid->purpose == PURPOSE_AUDIT)
        return left >= JOB_NS + 4 * bid->call_ns;
    if (bid->purpose == PURPOSE_TUNE)
        return left >= TUNING_RESERVE_NS + (double)bid->prospect.size * COMPILING_NS;
    if (bid->step == STEP_COMPILE) {
        double reshaped = fmin(prospect_reshaped(bid->prospect) / FULL_PROMISE, 1);
        double credit = has_fair_odds(bid) ? compile_credit_ns(budget, reshaped * bid->cpu_ns) : 0;
        /* Calls that were dear to probe are dear to rehearse, whatever the size of their code. */
        return left + credit >=
               JOB_NS + fmax((double)bid->prospect.size * COMPILING_NS, LOOKS_PER_COMPILE * bid->look_ns);
    }
    /* A look is wasted if no odds could pay for the compile, and so is a capture without its profile. */
    if (left + compile_credit_ns(budget, bid->cpu_ns) < (double)bid->size * COMPILING_NS)
        return false;
    /* Only the hottest root is looked at on credit, so that the program's set-up cannot use that up. */
    return bid->is_under_way ||
           ((bid->is_hottest || left >= LOOK_CREDIT_NS) &&
            left + look_credit_ns(budget, bid) >= JOB_NS + (double)bid->size * PROBING_NS);
}

static bool affords_unit(const struct budget *budget, double share, size_t code_bytes)
{
    double price_ns = 4 * ATTEMPT_NS + UNIT_BYTE_NS * (double)code_bytes,
           run_ns = budget->last.age_ns * share;
    return price_ns <= run_ns * (budget_idle_cores(budget) ? UNIT_PATIENCE : UNIT_BET * budget->last.cores);
}

bool budget_may_allow_unit(const struct budget *budget)
{
    return affords_unit(budget, 1, 0);
}

bool budget_covers_unit(double age_ns, bool is_stored)
{
    return is_stored || HARM_SHARE * age_ns >= UNIT_HARM_NS;
}

bool budget_allows_unit(const struct budget *budget, struct unit_bid bid)
{
    if (bid.samples < UNIT_SAMPLES || bid.share < UNIT_SHARE)
        return false;
    /* A few small functions have little to gain from each other, so the run has to cover the loss first. */
    return bid.is_first || ((!bid.is_narrow || budget_covers_unit(budget->last.age_ns, bid.is_stored)) &&
                            affords_unit(budget, bid.share, bid.code_bytes));
}

void budget_charge_apart(struct budget *budget, double cpu_ns, enum seat seat, double harm_ns)
{
    double earlier_ns = budget->harm_ns;
    budget_charge(budget, cpu_ns, seat);
    budget->harm_ns += harm_ns;
    budget->apart_spent_ns += cpu_ns;
    budget->apart_harm_ns += budget->harm_ns - earlier_ns;
}
