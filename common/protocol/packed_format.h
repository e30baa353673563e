/* What the Clang plugin adds to an object file, and lifter/binary/packed.c reads from the linked one.

   The sections are allocated, because llvm-strip drops any other kind, but nothing at run time touches them:
   every address is relative to the field that holds it, so the linker resolves them all. */
#pragma once
#include <stdint.h>

/* Modules, one after another. */
#define FORMAT_MODULES "autojit_ir"
/* Entries. Each is tied (SHF_LINK_ORDER) to a function or variable, and stays or goes with it. */
#define FORMAT_ENTRIES "autojit_symbols"
/* For each function, the distance to its code (4 bytes, or 8 in the far section), then its size (4 bytes). */
#define FORMAT_CODE "autojit_code"
#define FORMAT_FAR_CODE "autojit_far_code"

#define FORMAT_MAGIC "AJIT"
enum { FORMAT_VERSION = 1, FORMAT_MAX_SYMBOLS = 1 << 24 };

/* Two zstd frames follow, each with its size and checksum: the catalog, then the bitcode. */
struct format_module {
    char magic[4];
    uint32_t version;
    uint32_t symbol_count;
    uint32_t catalog_size, bitcode_size; /* compressed */
};

enum format_flag {
    FORMAT_FUNCTION = 1,
    FORMAT_LOCAL = 2,
    FORMAT_THREAD_LOCAL = 4,
    FORMAT_IFUNC = 8, /* its address is its resolver's */
    FORMAT_LOOP = 16, /* its name is the outlined function's, and its address the slot's */
    FORMAT_FORTRAN = 32,
    FORMAT_DISPATCH = 64, /* a loop that is entered through its table of labels */
};

/* The catalog is an array of these, then their names in the same order, each ending in a zero byte. */
struct format_symbol {
    uint16_t flags;
    uint16_t depth;          /* of a loop */
    uint32_t line, function; /* of a loop; the function's index in the catalog */
};

/* A symbol that may come from elsewhere is named by an instruction of the kind that the code itself uses, so
   that the linker treats both alike and the entry needs no dynamic relocation of its own. */
enum format_form {
    FORMAT_DEFINED,     /* the distance to the module's own definition */
    FORMAT_DEFINED_TLS, /* its offset from the start of the TLS segment or, if negative, from the end */
    FORMAT_CALLED,      /* the operand of `call symbol@PLT` */
    FORMAT_LOADED,     /* `mov symbol@GOTPCREL(%rip), %rax`, which the linker rewrites if it has the symbol */
    FORMAT_LOADED_TLS, /* `mov symbol@GOTTPOFF(%rip), %rax`, likewise */
};

struct format_entry {
    int32_t module; /* the distance to its format_module */
    uint32_t form : 8, symbol : 24;
    uint64_t value;
};

/* A loop is outlined as `i32 (i64 budget, ptr results, live values...)`. Where its slot is not null, the
   original calls through it on the loop's back edge, or else before its first iteration, with budget
   INT64_MAX. The function runs at most `budget` (>= 1) iterations, writes at most LOOP_RESULTS_SIZE bytes of
   `results`, and returns where the original goes on. 0 means that it has done nothing, and LOOP_UNFINISHED
   that the budget ran out. `results` is only as large as its `dereferenceable` attribute says, and is also
   written when an exception leaves the loop. Arguments with the attribute LOOP_CARRIED change from one
   iteration to the next; the others do not.
 */
enum { LOOP_RESULTS_SIZE = 512, LOOP_UNFINISHED = 1 };
#define LOOP_CARRIED "autojit-carried"

/* An attribute of an outlined loop whose results fast-math may have changed. Its value names the flag. The
   loop alone would not show what it shares with the code around it. */
#define LOOP_FAST_MATH "autojit-fast-math"

/* An interpreter has no time to test a slot, so its dispatch jumps through `table`. Whoever sets `target`
   also makes `table` the diverting one, whose labels all lead to the call through `target`. That call comes
   at the start of an iteration. In any other loop's slot, the three tables are null.

   The outlined dispatch counts down in a block of its own, whose branch has this mark. Its second successor
   holds only the switch. */
struct format_slot {
    uint64_t target;
    uint64_t table, plain_table, diverting_table;
};
#define MARK_COUNTDOWN "autojit.countdown"

/* A direct-threaded interpreter keeps the addresses of its labels in its bytecode, so it has no table to
   divert. Its `plain_table` is null, and it tests `table` whenever the bytecode jumps. In its outlined loop,
   a computed goto with this mark stands for the switch. The goto's address is the original's label, written
   as an offset from a variable. That variable holds such an offset, of 32 bits, for each successor. */
#define MARK_DIRECT "autojit.direct"
