/* Finds out how the C library that this process runs on sorts, by trying it. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* Whether it makes the builtin's comparisons, in the same order and on the same addresses. */
bool qsort_matches_builtin(void);

/* The most work space that it takes from the stack rather than from malloc. */
size_t qsort_stack_bytes(void);
