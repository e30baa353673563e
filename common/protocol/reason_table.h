/* Why a hot function runs as it was built: name, message, and what the user can do about it. */
#pragma once

/* `autojit report --config` lists the functions whose advice has these words. */
#define LIST_IT "list it as hot"
#define LIST_CALLER "name its caller as hot in a config file, so that the caller's clone inlines it"

// clang-format off
#define REASONS(X) \
    X(NO_IR, "no embedded IR", "if its file is yours to build, use Clang (not GCC) with -O1 or above and the flags from `autojit cflags`") \
    X(CORRUPT_IR, "the embedded IR is corrupt", "rebuild the binary") \
    X(NEWER_IR, "the embedded IR is newer than autojit's LLVM", "build with Clang 22 or older, or upgrade autojit") \
    X(EARLY_IR, "the embedded IR is from before optimization", "build with the flags from `autojit cflags`") \
    X(STRIPPED, "the binary is stripped", "keep its symbols, or build with the flags from `autojit cflags`") \
    X(REPLACED, "the file on disk is not the one that is running", "restart the program") \
    X(MISMATCH, "the embedded IR does not match the code", "rebuild the binary with the flags from `autojit cflags`") \
    X(AMBIGUOUS, "several modules could be the source of this code", "build with the flags from `autojit cflags`") \
    X(UNBOUND, "a symbol's address is not certain", "build with the flags from `autojit cflags`") \
    X(INTERPOSED, "LTO may have inlined a function of this library that another object overrides", "build the library without -flto") \
    X(UNSUPPORTED, "it uses a construct that cannot be cloned", "move the hot loop into a function without it") \
    X(STRICT_FP, "it depends on the floating-point environment", "move the hot loop out of FENV_ACCESS code") \
    X(FAST_MATH, "fast-math results would change with the vector width", "set fast-math=true to accept that") \
    \
    X(NO_SITE, "its entry has no safe patch site", "build with the flags from `autojit cflags`") \
    X(NO_PATCHING, "the process does not allow new code", "lift its memory or security limits") \
    X(BREAKPOINT, "it holds a breakpoint", "set debug=true") \
    X(CODE_CHANGED, "the program has changed its own code", "run it without the tool that patches or traces it") \
    X(STOOD_DOWN, "autojit cannot work in this process", "lift that obstacle, or run the hot code in another process") \
    X(CODE_LIMIT, "the code size cap is reached", "raise max-code-mb") \
    X(LINK_FAILED, "the clone could not be linked", "report this as a bug") \
    X(COMPILER_FAILED, "the compile crashed", "report this as a bug, with the output of AUTOJIT_LOG=1") \
    X(OUT_OF_TIME, "the compile ran past its cap on time", "raise max-compile-seconds") \
    X(OUT_OF_MEMORY, "the compile ran past its cap on memory", "raise max-memory-mb") \
    X(KILLED, "the compile was killed", "if the kernel did that for want of memory, give the job more") \
    X(DIFFERS, "every clone differed from the original in rehearsal", "the original runs instead; report this as a bug") \
    X(LOOSE_FUSION, "ptxas may have fused a product with a sum in another block", "build with -ffp-contract=on") \
    X(VARIES, "its results depend on the timing of its threads", "set fast-math=true to accept other results") \
    X(STRAYS, "it reaches GPU memory that its arguments do not point into, or waits for other work", "pass each array as an argument, or in a struct that is one") \
    X(NO_GPU_MEMORY, "the GPU has too little free memory to rehearse it", "fill AUTOJIT_CACHE in a run that leaves eight times its buffers free") \
    X(DRIVER_FAILED, "the GPU's driver refused the clone", "update the driver, or else report this as a bug") \
    X(NEVER, "it is excluded by the configuration or its source", "remove the exclusion") \
    \
    /* Those above decline a function; these leave it generic. */ \
    X(LONG_CALL, "one long call holds the gain back", "build with the flags from `autojit cflags`, which let a running loop be entered") \
    X(NOT_CALLED, "it was not called while it was watched", LIST_IT " in a config file") \
    X(PENDING, "the program ended before its turn", LIST_IT " in a config file, or fill AUTOJIT_CACHE in a longer run") \
    X(COOLED, "it was no longer hot when its turn came", LIST_IT " in a config file") \
    X(NO_CORE, "the machine was too busy to compile it before the program ended", "leave a core idle, or " LIST_IT " in a config file") \
    X(NO_BUDGET, "an attempt would have cost the program more than it may lose", LIST_IT " in a config file, which lifts that limit") \
    X(LUKEWARM, "it took too little of the time", "nothing needs doing") \
    X(INLINED, "a caller's clone has taken over its work", "nothing needs doing") \
    X(TOO_SHORT, "its calls are too short to repay a guard", LIST_CALLER) \
    X(NOTHING_STABLE, "no value that matters is stable", LIST_IT " in a config file, with any arguments that take few values") \
    X(INTERPRETER, "so large an interpreter is compiled only in the unit", "let it run for some seconds with a core idle, or fill AUTOJIT_CACHE in such a run") \
    X(TOO_LARGE, "it is too large to compile", "split it, or raise max-instructions") \
    X(NOT_FASTER, "no clone measured faster", "nothing needs doing, though AUTOJIT_CACHE spares later runs the attempt") \
    X(UNLOADED, "a library was unloaded", "keep libraries loaded while their code is hot") \
    X(RESTARTED, "its clones went when the program changed its privileges or its code", "make that change before the hot work") \
    X(GUARDS_FAIL, "its values keep changing", "raise max-probes if they change only a few times, or " LIST_IT " if they soon come round again")

/* Where a reason's own advice would not help: the reason, the circumstances (any of them), and what does. */
#define OTHER_ADVICE(X) \
    X(NO_IR, IS_RUNTIME, "it is part of the system's runtime, which only fewer calls can speed up") \
    X(NO_SITE, HAS_PLUGIN | IS_SMALL, LIST_CALLER) \
    X(MISMATCH, HAS_PLUGIN, "report this as a bug, unless a tool has rewritten the binary") \
    X(UNBOUND, HAS_PLUGIN, "move the hot loop into a function that does not use the symbol") \
    X(LONG_CALL, HAS_PLUGIN, "move the body of its hot loop into a function that is not inlined") \
    X(NOT_CALLED, IS_LISTED, "if its callers have inlined it, list those instead") \
    X(PENDING, IS_LISTED, "fill AUTOJIT_CACHE in a longer run") \
    X(NO_CORE, IS_LISTED, "leave a core idle, or fill AUTOJIT_CACHE in a longer run") \
    X(NO_BUDGET, IS_LISTED, "fill AUTOJIT_CACHE in a longer run") \
    X(GUARDS_FAIL, IS_LISTED, "raise max-probes if they change only a few times") \
    X(NOTHING_STABLE, IS_LISTED, "name any arguments that take few values")

enum circumstance { IS_LISTED = 1, HAS_PLUGIN = 2, IS_SMALL = 4, IS_RUNTIME = 8 };

enum reason {
    REASON_NONE,
#define X(name, message, advice) REASON_##name,
    REASONS(X)
#undef X
};
// clang-format on
