/* Gives a captured call other data. Programs start from zeros, on which a wrong index or rounding changes
 * nothing. */
#pragma once
#include "specializer/profile/uses.h"

struct scramble {
    struct call call; /* the captured one, with a record of its own */
    uint8_t record[MAX_RECORD_SIZE];
    LIST(struct saved_page *) saved;
};

/* Runs the call to see what it reads, and fills what is plain data with distinct, inexact values. */
void scramble_open(struct scramble *scramble, const struct calls *calls, const struct call *call,
                   struct uses uses);

/* Makes the loops a little shorter whose bounds no fact fixes. False if there are none. */
bool scramble_shorten(struct scramble *scramble, const struct calls *calls, struct uses uses);

/* Puts the snapshot back as it was. */
/* Whether the invented data make the call convert a float that is out of range. Scalar and vector code differ
 * there. */
bool scramble_is_undefined(const struct scramble *scramble, const struct calls *calls, struct uses uses);

void scramble_close(struct scramble *scramble);
