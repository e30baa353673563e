/* What a cache entry depends on besides the binaries that its bindings name. Supervisor only. */
#pragma once
#include "specializer/cache/store.h"

/* Autojit's build, the CPU, the options, the rules, the marks and the program. */
struct store_key key_of_setting(void);

/* The program's arguments. */
struct store_key key_of_command(void);
