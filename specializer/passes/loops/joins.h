/* Where every arm of a branch stores to one place, the arms yield a value and the join stores it. No way then
   has a store of its own, so the branch can become a choice between values, and its loop a vector loop.

   That is right if every way from the branch to the join has such a store, and if nothing after the first
   may touch that place or fail to go on. */
#pragma once
#include "common/ir/emit.h"

/* Returns whether it has moved any. The values pass through stack slots, which the caller has to promote. */
bool join_stores(LLVMValueRef function);
