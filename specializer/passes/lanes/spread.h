/* Which values and branches of a nest differ from lane to lane. */
#pragma once
#include "specializer/passes/lanes/nest.h"

/* Fills in `varying`, `masked`, `parted`, and each access's spread and stride. */
void spread_find(struct nest *nest);

/* Of an expression as a block of the nest uses it. `stride` is set where that is linear, and is the same in
 * every group. */
enum spread spread_of(const struct nest *nest, const struct scev *scev, LLVMBasicBlockRef block,
                      const struct scev **stride);

/* The same for a value, which is linear only if it can be worked out for any lane without the instruction
 * that made it. */
enum spread spread_of_value(const struct nest *nest, LLVMValueRef value, LLVMBasicBlockRef block,
                            const struct scev **stride);

/* Whether it can be worked out for one lane in that block, from the loops' counters and the values in it. */
bool spread_can_evaluate(const struct nest *nest, const struct scev *scev, LLVMBasicBlockRef block);

/* Whether it counts with this loop anywhere. */
bool spread_follows(const struct nest *nest, const struct scev *scev, struct loop *loop);
