/* Finds the function behind an address in the application. No IR is parsed here, so the supervisor may call
   it; a worker inherits what it has loaded. */
#pragma once
#include "common/base/reasons.h"

struct image; /* one loaded ELF object; never freed */

/* What can be a root: a function, or a loop of one that the plugin has outlined. */
struct function {
    struct image *image;
    const char *name;  /* mangled; a loop has its function's */
    struct range code; /* in the application; a loop has its function's */
    uint64_t slot;     /* of a loop; 0 for a function */
    unsigned loop;     /* from 1 within the function, outer loops first; 0 for a function */
    unsigned line;     /* of a loop, where known */
    unsigned depth;    /* of a loop, from 1 */
    bool is_dispatch;  /* an interpreter's loop, which only the unit enters */
    /* The lifter's own fields follow. */
    const struct packed_loop *outlined;
};

/* NULL if no file holds code there. The same address gives the same pointer. Code without a symbol comes
   back as one function per image, named after the file. */
const struct function *function_at(uint64_t address);
bool function_is_main(const struct function *function);
/* Whether it stands for what a symbol table leaves out: PLT entries, and the plugin's OSR entries. */
bool function_is_glue(const struct function *function);
unsigned function_circumstances(const struct function *function); /* for refusal_advice() */
size_t function_loops(const struct function *function, const struct function **loops, size_t capacity);

/* Visits every function of every fat image that is loaded now. */
void functions_visit(void (*visit)(const struct function *, void *), void *context);
/* The same, for images that function_at() has come upon since the last visit. */
void functions_visit_new(void (*visit)(const struct function *, void *), void *context);

/* Whether the executable or a fat library, of those seen so far, imports one of these symbols, written as
 * "a|b". */
enum importer { ANY_IMPORTER, NOT_FLANG_RUNTIME };
bool program_imports(const char *names, enum importer importer);

/* False, with the reason, if the image has no usable IR or symbols, or has been replaced on disk. */
bool image_is_fat(const struct image *image, struct refusal *why);
const char *image_path(const struct image *image);
int image_fd(const struct image *image);
uint64_t image_base(const struct image *image);
bool image_is_permanent(const struct image *image);

/* After a dlclose: images that are not permanent are looked up afresh, as new images. */
void images_forget_transient(void);

/* Names a file's contents, and a function in it, in any run. Both are plain bytes with no padding. */
struct image_id {
    uint64_t size, hash;
};
struct function_id {
    struct image_id image;
    uint64_t offset, loop;
};
struct function_id function_identify(const struct function *function);

/* NULL unless its image is loaded now. */
const struct function *function_find(struct function_id id);
