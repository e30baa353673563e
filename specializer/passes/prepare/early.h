/* The plugin takes its IR before Clang's last passes, and those can change a floating-point result. */
#pragma once
#include "common/base/reasons.h"
#include "common/ir/emit.h"

/* Repeats what they did to this body's results. False where that cannot be known. */
bool early_catch_up(LLVMValueRef body, struct refusal *why);
