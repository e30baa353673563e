/* A worker's attempt at one more case of a GPU kernel, from its IR to the verdict of its trial. */
#pragma once
#include "specializer/model/job.h"

/* EVENT_DONE: the outcome has a clone, which is live unless it has a reason too. EVENT_CHANGED: its values
   did not last. EVENT_SERVED: the cache says that it would lose. EVENT_REFUSED: there is only a reason. */
enum life_event kernel_attempt(const struct function *function, const struct order *order,
                               struct outcome *outcome);
