/* What autojit knows about the text of inline assembly. */
#pragma once
#include <stdbool.h>

/* Whether it means the same in any function, and with any choice of registers. That holds for fences, and
   for one instruction of arithmetic or one atomic operation that names nothing but its operands. Anything
   else could own data, name a symbol that the IR does not show, or work only by the luck of the original. */
bool assembly_can_be_copied(const char *text);
