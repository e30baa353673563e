/* A walk down a long column touches a new page every few steps, and processors do not prefetch across pages.
   Such loops get prefetches of their own, which cannot fault. */
#pragma once
#include "common/ir/emit.h"

void prefetch_far_walks(LLVMValueRef function);
