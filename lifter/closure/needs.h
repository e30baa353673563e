/* Decides, for one body, what each global that it uses will be in a closure. The closure is not touched. */
#pragma once
#include "lifter/closure/bind.h"

struct need {
    LLVMValueRef global; /* in the source's module */
    struct place place;  /* unless it is copied */
    bool is_copied;      /* a constant whose address nothing observes */
    bool has_contents;   /* its initializer comes along, and all that it points to is among the needs */
    LLVMValueRef value;  /* left to closure.c */
};

struct needs {
    struct scope scope;
    bool precedes_lto; /* the plugin took the IR before the linker inlined across files */
    LIST(struct need *) list;
    struct names index; /* by the bytes of `global` */
};

/* False unless the function can be cloned and all that it uses can be bound. */
bool needs_plan(struct needs *needs, const struct function *function, struct refusal *why);
struct need *needs_find(const struct needs *needs, LLVMValueRef global);
void needs_free(struct needs *needs);
