/* Attributes and metadata were promised to one file's compile. In a clone, code from several files meets, so
   only those are kept that still hold there. promises.c says why each does. */
#pragma once
#include "common/ir/emit.h"

/* For each body, before it joins a tree. `is_root` keeps what holds for one call only. */
void promises_weaken(LLVMValueRef body, bool is_root);

/* Whether it takes the address of a thread's variable. Once inlined, that may be reused after a call in which
   a fiber has moved to another thread. */
bool promises_bind_thread(LLVMValueRef body);
