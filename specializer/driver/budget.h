/* Keeps what autojit costs the application to a small share of its time, or of the time that clones have
   saved. Supervisor only. */
#pragma once
#include "specializer/model/root.h"

/* Call it with each batch of samples; it watches whether the application leaves a core idle. */
void budget_observe(uint64_t app_cpu_ns);
bool budget_has_idle_core(void);

/* A worker has ended, having used this much CPU time. */
void budget_spend(uint64_t cpu_ns, bool had_idle_core);

/* The CPU time that a worker may use now; negative if the budget is overdrawn. */
double budget_left_ns(const struct roots *roots);
bool budget_allows(const struct roots *roots, const struct root *root);
