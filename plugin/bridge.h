/* What the plugin needs of LLVM and LLVM-C lacks. No decision is taken behind this header. */
#pragma once
#include <llvm-c/Core.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pass; /* the analyses of the running pipeline */

/* Called once per module, after interprocedural optimization and before vectorization. */
void plugin_run(struct pass *pass, LLVMModuleRef module, bool before_lto);

/* Answers __builtin_constant_p and __builtin_object_size, and drops what that leaves dead. */
void lower_constant_queries(struct pass *pass, LLVMModuleRef module);
void recompute_alias_analysis(struct pass *pass, LLVMModuleRef module);

/* Adds to llvm.compiler.used: the optimizer must keep them as they are, while the linker may drop them. */
void pin_globals(LLVMModuleRef module, LLVMValueRef *globals, size_t count);
bool is_dso_local(LLVMValueRef global);
LLVMValueRef
aliased_object(LLVMValueRef global); /* itself, an alias's target or an ifunc's resolver; or NULL */

/* From pointers to pointers; an absent key gives NULL. */
struct map;
struct map *map_new(void);
void map_free(struct map *map);
void *map_get(const struct map *map, const void *key);
void map_put(struct map *map, const void *key, void *value);

/* Puts the function's loops in simplified, loop-closed form, and returns the outermost ones. They and the
   queries below hold until loops_close(). */
struct loop;
struct loop *const *loops_open(struct pass *pass, LLVMValueRef function, size_t *count);
void loops_close(struct pass *pass, LLVMValueRef function);
struct loop *loop_around(struct pass *pass, LLVMBasicBlockRef block); /* in any function, opened or not */
struct loop *loop_parent(struct loop *loop);
struct loop *const *loop_children(struct loop *loop, size_t *count);
const LLVMBasicBlockRef *loop_blocks(struct loop *loop, size_t *count); /* the header first */
bool loop_holds(struct loop *loop, LLVMBasicBlockRef block);
LLVMBasicBlockRef loop_preheader(struct loop *loop); /* NULL if it could not be simplified */
LLVMBasicBlockRef loop_latch(struct loop *loop);
unsigned loop_line(struct loop *loop);
unsigned loop_max_trips(struct pass *pass, struct loop *loop); /* 0 if unknown or large */
bool loop_must_vectorize(struct loop *loop);
bool dominates(struct pass *pass, LLVMBasicBlockRef first, LLVMBasicBlockRef second);

/* An alloca, fresh allocation or restrict argument whose address cannot have escaped on arrival at `block`.
 */
bool is_unshared_object(struct pass *pass, LLVMValueRef pointer, LLVMBasicBlockRef block);
unsigned known_alignment(LLVMValueRef pointer, LLVMModuleRef module);
bool may_throw(LLVMValueRef instruction);

/* Moves `first` and what follows it to a new block, which it returns. Open loops stay valid. */
LLVMBasicBlockRef split_block(struct pass *pass, LLVMValueRef first);
void retarget_phis(LLVMBasicBlockRef block, LLVMBasicBlockRef from, LLVMBasicBlockRef to);

const char *source_name(LLVMValueRef value); /* of a variable that holds it; NULL if none is known */

/* Without the symbol table that only linkers read. The caller disposes of it. */
LLVMMemoryBufferRef write_bitcode(LLVMModuleRef module);

/* Gives a function made of another's instructions a subprogram of its own, if `from` has one. */
void adopt_debug_locations(LLVMValueRef function, LLVMValueRef from);

#ifdef __cplusplus
}
#endif
