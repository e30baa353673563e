/* Why a hot function runs as it was built: name, message, and what the user can do about it. */
#pragma once

// clang-format off
#define REASONS(X) \
    X(NO_IR, "no embedded IR", "if its file is yours to build, add the flags from `autojit cflags`") \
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
    X(CODE_CHANGED, "the program has changed its own code", "run it without the tool that patches or traces it") \
    X(STOOD_DOWN, "autojit cannot work in this process", "lift that obstacle, or run the hot code in another process") \
    X(CODE_LIMIT, "the code size cap is reached", "raise max-code-mb") \
    X(LINK_FAILED, "the clone could not be linked", "report this as a bug") \
    \
    X(NEVER, "it is excluded by the configuration or its source", "remove the exclusion") \
    X(LONG_CALL, "one long call holds the gain back", "build with the flags from `autojit cflags`, which let a running loop be entered") \
    X(NOT_CALLED, "it was not called while it was watched", "list it as hot in a config file") \
    X(PENDING, "the program ended before its turn", "list it as hot in a config file, or set AUTOJIT_CACHE") \
    X(NO_BUDGET, "an attempt would have cost the program more than it may lose", "leave a core idle, set AUTOJIT_CACHE, or list it as hot in a config file") \
    X(LUKEWARM, "it took too little of the time", "lower hot-percent") \
    X(TOO_SHORT, "its calls are too short to repay a guard", "build its callers with the flags from `autojit cflags`") \
    X(NOTHING_STABLE, "no value that matters is stable", "name its arguments in a config file if they take few values") \
    X(TOO_LARGE, "it is too large to compile", "split it, or raise max-instructions") \
    X(COMPILER_FAILED, "the compile crashed or ran past its caps", "raise max-compile-seconds or max-memory-mb") \
    X(DIFFERS, "every clone differed from the original in rehearsal", "check it for undefined behaviour, and that the IR belongs to this binary") \
    X(NOT_FASTER, "no clone measured faster", "list it under never to save the attempt") \
    X(UNLOADED, "a library was unloaded", "keep libraries loaded while their code is hot") \
    X(GUARDS_FAIL, "its values keep changing", "raise max-probes")

enum reason {
    REASON_NONE,
#define X(name, message, advice) REASON_##name,
    REASONS(X)
#undef X
};
// clang-format on
