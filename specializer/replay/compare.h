/* Compares the memory that runs leave in a stage's store. snapshot.h says what counts as a difference. */
#pragma once
#include "specializer/replay/pages.h"

struct freed {
    range_list blocks; /* by address */
};

struct expectation {
    struct extent heap[HEAP_CLASSES]; /* as far as any run has used each */
    struct freed freed;
    bool frees_vary;
};

void compare_expect(struct expectation *expectation, struct pages *pages);
void compare_tolerate(struct expectation *expectation, struct pages *pages);
uint64_t compare_difference(struct expectation *expectation, struct pages *pages, enum likeness likeness);
void compare_free(struct expectation *expectation);
