/* From a module's device IR to one closed GPU kernel. Workers only. */
#pragma once
#include "common/base/reasons.h"
#include "common/ir/emit.h"
#include "common/protocol/kernels.h"

/* The kernel, alone in its module and with its callees inlined. Its device variables go into the plan, and it
   finds them through struct clone_setting. NULL if it cannot be cloned. */
LLVMValueRef kernel_lift(struct bytes device_ir, const char *name, struct case_plan *plan,
                         struct refusal *why);

/* Whether the pointer, and all that are made from it, are only read through. */
bool is_only_read(LLVMValueRef pointer);

/* The type of an argument that is passed by value and seen through a pointer; otherwise NULL. */
LLVMTypeRef passed_type(LLVMValueRef value);
