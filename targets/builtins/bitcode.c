#include "targets/builtins/bitcode.h"

#include "common/ir/bitcode.h"

#include <stdlib.h>

__asm__(".pushsection .rodata\n"
        ".irp level, baseline, v2, v3, v4\n"
        "builtins_\\level: .incbin \"targets/builtins/\\level\\().bc\"\n"
        ".endr\n"
        "builtins_end:\n"
        ".popsection");
extern const char builtins_baseline[], builtins_v2[], builtins_v3[], builtins_v4[], builtins_end[];

LLVMValueRef bitcode_builtin(enum level level, const char *name)
{
    static const char *const starts[LEVEL_COUNT + 1] = {builtins_baseline, builtins_v2, builtins_v3,
                                                        builtins_v4, builtins_end};
    static LLVMModuleRef modules[LEVEL_COUNT];
    char *problem = NULL, *symbol = format("builtin_%s", name);
    if (!modules[level])
        problem = bitcode_open(starts[level], starts[level + 1] - starts[level], &modules[level]);
    LLVMValueRef builtin = problem ? NULL : LLVMGetNamedFunction(modules[level], symbol);
    if (problem || (builtin && (problem = bitcode_materialize(builtin)))) {
        log_line("%s: %s", symbol, problem);
        abort();
    }
    free(symbol);
    return builtin;
}
