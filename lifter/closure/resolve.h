/* Links an object that was compiled from a closure. */
#pragma once
#include "lifter/closure/closure.h"
#include "patcher/link.h"

/* An undefined symbol is `extra`, else the library's CLONE_WORDS, else one of `bindings`, else one of the
   library functions that their images use, else one of the application's runtime functions, else one of its C
   library. `bindings` and `extra` may be NULL. */
bool resolve_and_link(struct bytes object, const struct bindings *bindings, const struct symbol *extra,
                      struct linked *linked, struct refusal *why);
