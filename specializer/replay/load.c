#include "specializer/replay/load.h"

bool load_functions(struct closure *closure, LLVMValueRef *functions, size_t count, enum effort effort,
                    const struct symbol *extra, struct linked *linked, struct refusal *why)
{
    LLVMMemoryBufferRef object = machine_compile(functions, count, effort, NULL);
    return resolve_and_link(buffer_bytes(object), closure_bindings(closure), extra, linked, why);
}

uint64_t load_function(struct closure *closure, LLVMValueRef function, enum effort effort,
                       const struct symbol *extra, struct block *block, struct refusal *why)
{
    struct linked linked;
    ir_rename(function, "autojit.helper");
    bool loaded = load_functions(closure, &function, 1, effort, extra, &linked, why);
    uint64_t entry = loaded ? linked_address(&linked, ir_name(function)) : 0;
    if (block)
        *block = linked.block;
    linked_free(&linked);
    LLVMDeleteFunction(function);
    return entry;
}
