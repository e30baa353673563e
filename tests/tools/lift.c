/* lift BINARY NAME...: prints the closure of each function of that name, by address, with every body that it
   offers and its bindings. The function named by $POINTER is added by its address. */
#include "common/base/config.h"
#include "common/ir/ir.h"
#include "lifter/closure/bindings.h"

#include <inttypes.h>
#include <llvm-c/Analysis.h>
#include <stdio.h>
#include <stdlib.h>

/* The name of what is at a place, so that tests need no addresses. */
static void print_place(struct place place)
{
    static const char *const words[] = {
#define X(name, word) word,
        PLACE_KINDS(X)
#undef X
    };
    printf("%s", words[place.kind]);
    FOR_LIST (symbol, place.image->binary.definitions) {
        if (place.kind == PLACE_DIRECT && symbol->address == place.offset && symbol->size &&
            symbol->type != STT_TLS) {
            printf(" %s%s%s", symbol->file, *symbol->file ? ":" : "", symbol->name);
            break;
        }
    }
    printf(" %#" PRIx64 " %+" PRId64 "\n", place.offset, (int64_t)place.addend);
}

static void declare_if_pointed_to(const struct function *function, void *closure)
{
    const char *name = getenv("POINTER");
    if (!name || strcmp(function->name, name) != 0)
        return;
    LLVMValueRef declaration = closure_declare(closure, function->code.start);
    printf("pointer %s\n", declaration ? ir_name(declaration) : "refused");
}

/* A body that has been erased must come back when it is asked for again. */
static void take_bodies(struct closure *closure)
{
    for (LLVMValueRef callee = LLVMGetFirstFunction(closure_module(closure)); callee;
         callee = LLVMGetNextFunction(callee)) {
        LLVMValueRef body = closure_body(closure, callee);
        if (!body)
            continue;
        LLVMDeleteFunction(body);
        body = closure_body(closure, callee);
        if (!body || body != closure_body(closure, callee))
            abort();
    }
}

static void lift(const struct function *function)
{
    struct refusal why;
    struct closure *closure = closure_open(function, &why);
    if (!closure) {
        char *text = refusal_text(&why);
        printf("declined %s: %s\n", function->name, text);
        free(text);
        return;
    }
    LLVMModuleRef module = closure_module(closure);
    image_visit(function->image, declare_if_pointed_to, closure);
    take_bodies(closure);
    LLVMVerifyModule(module, LLVMAbortProcessAction, NULL);
    char *text = LLVMPrintModuleToString(module);
    printf("lifted %s, loop %u\n%s", function->name, function->loop, text);
    LLVMDisposeMessage(text);
    FOR_LIST (binding, closure_bindings(closure)->list) {
        printf("bound %s: ", binding->name);
        print_place(binding->place);
    }
    closure_close(closure);
}

static void lift_if_named(const struct function *function, void *name)
{
    if (strcmp(function->name, name) != 0)
        return;
    lift(function);
    const struct function *loops[16];
    for (size_t i = 0, count = function_loops(function, loops, COUNT_OF(loops)); i < count; i++)
        lift(loops[i]);
}

int main(int argc, char **argv)
{
    const char *problem = "usage: lift BINARY NAME...";
    struct image *image = argc > 2 ? image_open_file(argv[1], &problem) : NULL;
    if (!image || !config_load(getenv("AUTOJIT_CONFIG"), getenv("AUTOJIT_OPTIONS"))) {
        (void)fprintf(stderr, "%s\n", image ? "bad configuration" : problem);
        return 1;
    }
    for (int i = 2; i < argc; i++)
        image_visit(image, lift_if_named, argv[i]);
    return 0;
}
