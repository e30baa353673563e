/* Writing IR: the phrases that the specializer uses again and again. Workers only. */
#pragma once
#include "common/base/base.h"
#include "common/ir/bridge.h"
#include "common/ir/ir.h"
#include "common/ir/scev.h"

extern LLVMContextRef context;

extern LLVMTypeRef void_type, bit_type, byte_type, int_type, word_type, pointer_type;

void emit_start(LLVMModuleRef module);

static inline void emit_dispose(LLVMBuilderRef *builder)
{
    LLVMDisposeBuilder(*builder);
}

/* Declares a builder that has no place yet, and lasts to the end of the scope. */
#define BUILDER(name) \
    __attribute__((cleanup(emit_dispose))) LLVMBuilderRef name = LLVMCreateBuilderInContext(context)

void emit_before(LLVMBuilderRef builder, LLVMValueRef instruction);
void emit_after(LLVMBuilderRef builder,
                LLVMValueRef value); /* an argument or an instruction that is no terminator */
LLVMBasicBlockRef emit_block(LLVMBuilderRef builder, LLVMValueRef function); /* appends one and goes there */
/* Goes on in a block that runs only if `condition`, and returns the block where the ways meet. The caller
   ends both. */
LLVMBasicBlockRef emit_if(LLVMBuilderRef builder, LLVMValueRef condition);

#define VALUES(...) (LLVMValueRef[]){__VA_ARGS__}, COUNT_OF(((LLVMValueRef[]){__VA_ARGS__}))

LLVMValueRef word(uint64_t value);
LLVMValueRef emit_word(LLVMBuilderRef builder,
                       LLVMValueRef value); /* an integer or a pointer, widened with zeros */
LLVMValueRef emit_address(uint64_t address);
LLVMValueRef emit_offset(LLVMBuilderRef builder, LLVMValueRef pointer, LLVMValueRef bytes);
LLVMValueRef emit_load(LLVMBuilderRef builder, LLVMTypeRef type, LLVMValueRef pointer, uint64_t offset);
LLVMValueRef emit_store(LLVMBuilderRef builder, LLVMValueRef value, LLVMValueRef pointer, uint64_t offset);
/* Adds to the word there, without a lock, and returns the sum. */
LLVMValueRef emit_add_to(LLVMBuilderRef builder, LLVMValueRef pointer, uint64_t offset, LLVMValueRef amount);
LLVMValueRef emit_implication(LLVMBuilderRef builder, LLVMValueRef premise,
                              LLVMValueRef conclusion); /* NULL is true */
LLVMValueRef emit_equal(LLVMBuilderRef builder, LLVMValueRef left, LLVMValueRef right);
/* The top `bits` bits of a multiplicative hash. */
LLVMValueRef emit_hash(LLVMBuilderRef builder, LLVMValueRef value, uint64_t multiplier, unsigned bits);
LLVMValueRef emit_intrinsic(LLVMBuilderRef builder, const char *name, LLVMTypeRef overload,
                            LLVMValueRef *arguments, unsigned count);

/* Calls `name`, declaring it from the arguments with the `memory` attribute's value unless that is negative.
 */
enum { MEMORY_ANY = -1, MEMORY_NONE = 0, MEMORY_INACCESSIBLE = 3 << 2 };
LLVMValueRef emit_call(LLVMBuilderRef builder, const char *name, LLVMTypeRef result, int memory,
                       LLVMValueRef *arguments, unsigned count);

/* Counters are spread over cache lines by thread, so that threads seldom fight over one. */
enum { SHARD_BITS = 4, SHARDS = 1 << SHARD_BITS, SHARD_SIZE = 64 };
LLVMValueRef emit_shard(LLVMBuilderRef builder, LLVMValueRef shards, size_t size);

/* A field of the library's struct clone_words. */
LLVMValueRef emit_clone_word(LLVMBuilderRef builder, size_t offset);

#define FOR_LOOPS(item, flow)                       \
    for (size_t count_ = 0, at_ = 0; !at_; at_ = 1) \
        for (struct loop **all_ = flow_loops(flow, &count_), *item; at_ < count_ && (item = all_[at_]); at_++)

/* The instructions of a loop and of those in it. */
#define FOR_NEST(item, loop)                                                                                 \
    for (LLVMBasicBlockRef *block_ = loop_shape(loop).blocks, *end_ = block_ + loop_shape(loop).block_count; \
         block_ < end_; block_++)                                                                            \
        FOR_INSTRUCTIONS (item, *block_)

#define HINT_VECTORIZED "llvm.loop.isvectorized" /* on a vector loop and on its remainder */
void hint_every_loop(LLVMValueRef function, const char *name, unsigned value);

void set_attribute(LLVMValueRef function, const char *name);
void drop_attribute(LLVMValueRef function, const char *name);

unsigned metadata_kind(const char *name);
/* Marks on instructions survive copying. */
void set_mark(LLVMValueRef instruction, const char *name);
bool has_mark(LLVMValueRef instruction, const char *name);

void set_weights(LLVMValueRef terminator, const uint32_t *weights);
void set_likely(LLVMValueRef branch); /* its first successor */
/* By the weights of a conditional branch; negative if it has none. */
double chance_taken(LLVMValueRef branch, unsigned successor);
/* Whether the weights say that this way out of a conditional branch is never taken. */
bool is_never_taken(LLVMValueRef branch, unsigned successor);
enum { NEVER_WEIGHT = 1, LEAST_TAKEN_WEIGHT = 4000, ALWAYS_WEIGHT = 1 << 21 };

LLVMValueRef add_variable(LLVMModuleRef module, const char *name, size_t size); /* zeroed, exported */
uint64_t size_of(LLVMModuleRef module, LLVMTypeRef type);
unsigned argument_index(LLVMValueRef argument);
bool has_attribute(LLVMValueRef function, const char *name);
bool has_loop(LLVMValueRef function);
LLVMValueRef phi_from(LLVMValueRef phi, LLVMBasicBlockRef block); /* NULL if that is no way to it */
LLVMValueRef function_of(LLVMValueRef value);                     /* of an argument or an instruction */
LLVMValueRef first_after_allocas(LLVMValueRef function);
LLVMValueRef first_after_phis(LLVMBasicBlockRef block);
bool is_plain_access(LLVMValueRef instruction);   /* a load or store, neither volatile nor atomic */
LLVMValueRef access_pointer(LLVMValueRef access); /* of a load or store */
uint64_t access_size(LLVMValueRef access);        /* in bytes */
LLVMValueRef access_origin(LLVMValueRef access);  /* bridge_origin() of its pointer */
bool is_word_sized(LLVMValueRef value);           /* an integer of at most 64 bits */
