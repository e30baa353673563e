/* Stands in for Csmith's header: its safe arithmetic, with the driver's checksum. */
#pragma once
#include "rounds.h"

#include <float.h>
#include <math.h>

#include <csmith/random_inc.h>

#define main checked_run
#define platform_main_begin()
#define platform_main_end(checksum, flag)
#define crc32_gentab()
#define transparent_crc(value, name, flag) observe(value)
