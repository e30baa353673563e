/* Arrays that touch an unmapped page, and get fresh data for each call. Like the rest of the driver, this has
 * no IR. */
#pragma once
#include "rounds.h"

#ifdef __cplusplus
extern "C" {
#endif

enum edge { BEGINS_AT_HOLE, ENDS_AT_HOLE };
enum early_data { NOISE, ZEROS, ONES };

/* A program ends with this status if it has made a NaN, whose sign nothing promises. */
enum { MADE_NAN = 3 };

void arrays_set_up(size_t element_size, int is_float);

/* Forgets the arrays of the call before. The seed decides the data of this one. */
void arrays_begin(unsigned seed, enum early_data early);

/* A negative count is zero. */
void *arrays_of_elements(long count, enum edge edge);
int *arrays_of_numbers(long count, long below, enum edge edge);

/* Observes each array of elements, and the mapped bytes next to it. */
void arrays_observe(void);
void arrays_observe_value(const void *value, size_t size);

#ifdef __cplusplus
}
#endif
