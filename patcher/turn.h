/* One of the compiler's processes at a time may add to the application's code. The arena takes frames in the
   order of their addresses, sites are numbered in the order of their opening, and a stub's place is chosen
   before it is filled. */
#pragma once

/* Before the first fork. */
void turn_start(void);

/* 0, or a negative errno after a long wait. A process that dies gives up its turn. */
int turn_take(void);
void turn_give(void);
