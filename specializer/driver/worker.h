/* The jobs, as a worker does them. A job changes nothing but the worker's own state and unused parts of the
 * arena. */
#pragma once
#include "specializer/model/job.h"

void worker_do(const struct function *function, const struct roots *roots, const struct order *order,
               struct outcome *outcome);
