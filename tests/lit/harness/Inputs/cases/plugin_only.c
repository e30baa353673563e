// format: plugin
// expect: specialized
#include "Inputs/control.c"
