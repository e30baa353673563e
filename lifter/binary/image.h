/* The lifter's own view of an image. Nothing outside lifter/, `autojit inspect` and the tests includes it. */
#pragma once
#include "lifter/binary/function.h"
#include "lifter/binary/modules.h"

struct image {
    char *path;
    int fd;
    uint64_t base;
    struct range span; /* in the application */
    bool is_live;      /* false for a file that no application has loaded; its base is 0 */
    bool is_permanent;
    struct refusal fault; /* if the file could not be read; `binary` is then empty */
    struct binary binary;
    bool has_modules, was_visited;
    struct modules modules;
    struct function nameless;
    struct function *loops; /* one for each of the plugin's, once any is needed */
    struct image_id id;     /* zero until it is needed */
};

/* A file on its own, with no application. NULL, with what is wrong, if it is no binary for this machine. */
struct image *image_open_file(const char *path, const char **problem);

struct modules *image_modules(struct image *image);

/* By link-time address; NULL if no symbol covers it. */
const struct function *image_function(struct image *image, uint64_t address);
void image_visit(struct image *image, void (*visit)(const struct function *, void *), void *context);

struct images {
    LIST(struct image *) list;
};

/* Every ELF object that is loaded now. The list is the lifter's, and lasts until the next call. */
const struct images *images_loaded(void);

/* The loaded image with this identity; NULL unless there is exactly one. */
struct image *image_find(struct image_id id);
struct image_id image_identify(struct image *image);

/* Whether the function's code in the application is still the file's, apart from a patched site. */
bool function_is_intact(const struct function *function, struct refusal *why);
