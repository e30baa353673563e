/* The device images in a multi-ISA binary: those of OpenMP offloading, CUDA and HIP. */
#pragma once
#include "lifter/binary/binary.h"

struct device_image {
    const char *model; /* "OpenMP", "CUDA" or "HIP" */
    char instruction_set[96];
    bool has_ir;      /* for its CUDA kernels */
    struct bytes elf; /* if it is a shared library for the host, which the runtime loads; else empty */
};
typedef LIST(struct device_image) device_list;

/* Up to the first malformed one of each section. The caller frees the items. */
device_list devices_list(const struct binary *binary);

/* Whether this file is such a shared library, which OpenMP's runtime has written out. */
bool devices_is_image(const struct binary *binary);
