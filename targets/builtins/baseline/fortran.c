/* Flang calls its runtime for every assignment to a whole allocatable array, in case the shape has changed.
   Where it has not, and both sides are contiguous numbers, the assignment is one copy. */
#include "targets/builtins/builtin.h"

enum { FIRST_NUMERIC_TYPE = 1, LAST_NUMERIC_TYPE = 39 };

void builtin_fortran_assign(struct descriptor *to, const struct descriptor *from, const char *file, int line)
{
    bool is_copy = to->base && from->base && to->rank == known_rank && from->rank == known_rank &&
                   to->type == from->type && to->type >= FIRST_NUMERIC_TYPE &&
                   to->type <= LAST_NUMERIC_TYPE && to->element_size == from->element_size;
    int64_t size = (int64_t)to->element_size;
#pragma clang loop unroll(full)
    for (size_t i = 0; i < MAX_RANK; i++)
        if (i < known_rank) {
            is_copy = is_copy && to->dimensions[i].extent == from->dimensions[i].extent &&
                      to->dimensions[i].extent > 0 && to->dimensions[i].stride == size &&
                      from->dimensions[i].stride == size;
            size = (int64_t)((uint64_t)size * (uint64_t)to->dimensions[i].extent);
        }
    if (is_copy) {
        __builtin_memmove(to->base, from->base, size);
        return;
    }
    /* The runtime gets copies, so that the caller's descriptors can stay in registers. */
    struct descriptor target, source;
    size_t bytes = offsetof(struct descriptor, dimensions) + known_rank * sizeof *to->dimensions;
    __builtin_memcpy(&target, to, bytes);
    __builtin_memcpy(&source, from, bytes);
    fortran_assign(&target, &source, file, line);
    __builtin_memcpy(to, &target, bytes);
}
