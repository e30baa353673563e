/* The part of the bridge for an interpreter's dispatch. The compiler and the plugin share it. */
#pragma once
#include <llvm-c/Core.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Marks a switch that was a computed goto. */
#define MARK_THREADED "autojit.threaded"

/* Gives the way from the function's entry its own copy of the blocks that `block` also leads back to, so that
   `block` heads one loop with all of them. Does nothing if that takes over `most` instructions. */
void bridge_make_header(LLVMBasicBlockRef block, unsigned most);

/* Gives each label a block that only a computed goto leads to, since nothing can be put on such an edge. */
void bridge_separate_labels(LLVMValueRef function);

enum { MOST_LABELS = 1024 };

/* Whether a switch's cases lie close enough for a table. */
bool bridge_fits_table(LLVMValueRef choice);

/* Turns such a switch into a jump through a table of labels, which the code generator copies to the end of
   each case. With a `slot`, the table is the one that the slot names (struct format_slot), and this gives
   the slot its first contents. The result is then the block that the diverting table leads to, which holds
   only the switch. */
LLVMBasicBlockRef bridge_jump_by_table(LLVMValueRef choice, LLVMValueRef slot);

#ifdef __cplusplus
}
#endif
