/* Where the time goes: turns the latest samples into hot functions. Supervisor only. */
#pragma once
#include "patcher/app.h"
#include "specializer/model/root.h"
#include "specializer/model/unit.h"

/* Whose code is at an address. Each field may be NULL. */
struct owner {
    const struct function *function;
    struct root *root;
    const struct clone *clone;
};
struct owner heat_owner(const struct roots *roots, uint64_t address);
bool heat_is_fat(const struct function *function);

/* Charges `ns` of CPU time to the sampled function. */
void heat_add(const struct roots *roots, const struct sample *sample, double ns);

/* Shares the latest samples out anew, by what is known of the roots now. Callers share a function's heat
   where specializing them would do more: when it is the C library's, or its calls are short. */
void heat_update(const struct roots *roots);

/* Its share of recent time; 0 until it has had enough samples to be sure. */
double heat_of(const struct function *function);
/* Whether its latest samples show a hot caller whose attempt is under way, or is about to be. */
bool heat_has_busy_caller(const struct roots *roots, const struct function *function);

double heat_own_share(const struct function *function); /* without its callees; a loop has its function's */

/* The same for a root. A loop has the heat of its function too, whose code it is. */
double heat_of_root(const struct root *root);

void heat_reset(const struct function *function);

/* The hottest function above the threshold that `accept` takes, or NULL. */
const struct function *heat_hottest(bool (*accept)(const struct function *));

/* In a trial the original calls the clones of the functions that `clone` has inlined. This is how much longer
   it would have taken without them. */
double heat_absorbed_gain(const struct roots *roots, const struct root *root, const struct clone *clone);

/* The latest samples, each from its innermost frame that has IR. The caller frees the list. */
path_list heat_paths(const struct roots *roots, bool has_callers);

/* All the time sampled in its own code, without its clones. */
double heat_own_ns(const struct function *function);

/* The time that clones have saved so far, by their trials' measure. */
double heat_saved_ns(void);

double heat_all_ns(void); /* that was sampled */

/* Whether one of the latest samples lies in it, or in a callee that shares its heat with it. */
bool heat_is_current(const struct function *function);
