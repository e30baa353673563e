/* Recognizes what the dynamic loader writes when it binds a function at its first call. A clone that calls
   the function directly leaves those words alone, and is no less right. */
#pragma once
#include "patcher/app.h"

/* Whether binding explains that two runs left `one` and `other` in the aligned word that held `pristine`. */
bool is_lazy_binding(const struct maps *maps, uint64_t address, uint64_t pristine, uint64_t one,
                     uint64_t other);
