// format: stock
// expect: stands down
#include "Inputs/control.c"
