/* A root cut out of the embedded IR, as one module in LLVM's global context. Workers only.

   Each symbol of the application is a declaration (a constant may keep its contents, as available_externally)
   bound by its name in this module to the address that the original uses. Library functions keep their plain
   names. A body is a separate internal function, so `@f` always means the application's own `f`, and a call
   that is not inlined reaches the original. Debug information is kept. */
#pragma once
#include "lifter/binary/function.h"

#include <llvm-c/Core.h>

struct closure;

/* An attribute of a body that the plugin has taken before Clang's last passes. */
#define BODY_IS_EARLY "autojit-early"

/* Checks that the root can be cloned at all, and that the code in memory is the file's. */
struct closure *closure_open(const struct function *root, struct refusal *why);
LLVMModuleRef closure_module(const struct closure *closure);
LLVMValueRef closure_root(const struct closure *closure); /* the root's body, named NAME.root */

/* The same for the first member of a unit, whose bodies may call setjmp; and the body of a further one, which
   may be a loop, or NULL. */
struct closure *closure_open_unit(const struct function *root, struct refusal *why);
LLVMValueRef closure_import(struct closure *closure, const struct function *function);

/* Disposes of the module and the bindings too. */
void closure_close(struct closure *closure);

/* The body that a call to `declaration` would run, from any module or fat image, or NULL if that is unknown,
   cannot be cloned, is excluded by the user, or could be unloaded before the root. Adding a body leaves every
   existing value of the module valid. It is named NAME.body, has the declaration's type, and is never the
   root's body: a recursive root gets a second copy. */
LLVMValueRef closure_body(struct closure *closure, LLVMValueRef declaration);

/* A declaration whose address is `address`, for a function pointer's value; NULL unless closure_body()
   succeeds on it. */
LLVMValueRef closure_declare(struct closure *closure, uint64_t address);

/* The function that a call to `declaration` reaches, fat or not; NULL if unknown. */
const struct function *closure_callee(struct closure *closure, LLVMValueRef declaration);

/* Where a declaration is in the application; 0 if that is unknown or differs by thread. */
uint64_t closure_address(const struct closure *closure, const char *name);

/* What the linker needs to know of each symbol. It names images and offsets rather than addresses, so it
   holds in any run of the same binaries. */
struct bindings;
const struct bindings *closure_bindings(const struct closure *closure);

/* For the cache. The bytes name each image whose IR or addresses went in; the caller frees them. */
void *bindings_save(const struct bindings *bindings, size_t *size);

/* NULL if the bytes are malformed, if one of those images is not loaded now, or if a symbol that the closure
   looked behind now reaches something else. */
struct bindings *bindings_load(const void *bytes, size_t size);
void bindings_free(struct bindings *bindings);
