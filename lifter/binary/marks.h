/* What authors have declared with include/autojit.h: the records of each binary's section `autojit_marks`.
   No IR is parsed here, so the supervisor may call it. */
#pragma once
#include "common/base/config.h"
#include "include/autojit.h"
#include "lifter/binary/function.h"

/* A function that a mark names. */
struct marked {
    const struct function *function; /* NULL if it was not found, or is imported by a file on its own */
    const char *name;                /* NULL if not even that is known */
};

struct mark {
    struct image *image;
    unsigned kind;    /* AUTOJIT_MARK_...; 0 for a record that is corrupt or of another version */
    const char *text; /* a fusion rule's name, or the list of arguments */
    uint32_t size, alignment;
    struct marked first, second;
    struct hot_rule hot;
};

struct marks {
    LIST(struct mark *) list;
};

/* Adds the marks of every object that the application has loaded, or of one image. Each gives all that are
   known; the list is the lifter's. */
const struct marks *marks_load(void);
const struct marks *marks_add(struct image *image);

/* These join the marks with the configuration, whose hot rules come first. */
const struct hot_rule *function_hot_rule(const struct function *function);
bool function_is_excluded(const struct function *function);

/* Whether a fusion rule has a step for it. */
bool function_is_fusible(const struct function *function);
