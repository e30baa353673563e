/* Lets a snapshot end long loops early, so that a call of gigabytes or minutes can be run by its first
   iterations. The limits are in struct clone_words, by the loop's height in its nest; in the application they
   are never reached. */
#pragma once
#include "common/ir/emit.h"

/* How often a loop would run, and how often it does. Both are words in its preheader. */
struct cut_loop {
    LLVMBasicBlockRef header;
    LLVMValueRef wanted, given;
};
typedef LIST(struct cut_loop) cut_loops;

/* For a probe, with `counted`: cuts whatever turns out to be long, and lists the loops whose length is known.
   Otherwise it cuts the loops that a profile has found long. The loop of a loop root has its budget instead.
   Adds no block. */
void cut_long_loops(LLVMValueRef function, bool is_loop_root, cut_loops *counted);
