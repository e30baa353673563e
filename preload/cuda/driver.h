/* The parts of NVIDIA's driver API that we use, declared here so that the build needs no toolkit. Handles are
   plain pointers, and each call gives 0 or the driver's error. */
#pragma once
#include "common/protocol/units.h"

enum { DRIVER_NOT_READY = 600 };
enum { STREAM_PER_THREAD = 2, STREAM_NON_BLOCKING = 1, CAPTURE_RELAXED = 2, DEVICE_PROCESSORS = 16 };
enum { FUNCTION_DYNAMIC_SHARED = 8, FUNCTION_CARVEOUT, FUNCTION_NEEDS_CLUSTER, FUNCTION_CLUSTER_WIDTH };

struct pool_properties {
    int is_pinned, handle_types, is_on_device, device;
    uint8_t defaults[72];
};

// clang-format off
#define DRIVER_CALLS(X) \
    X(DriverGetVersion, "", int *) \
    X(DeviceGetAttribute, "", int *, int, int) \
    X(CtxGetCurrent, "", void **) \
    X(CtxSetCurrent, "", void *) \
    X(CtxGetId, "", void *, uint64_t *) \
    X(CtxGetDevice, "", int *) \
    X(ThreadExchangeStreamCaptureMode, "", int *) \
    X(StreamIsCapturing, "", void *, int *) \
    X(StreamCreate, "", void **, unsigned) \
    X(StreamQuery, "", void *) \
    X(StreamWaitEvent, "", void *, void *, unsigned) \
    X(StreamDestroy, "_v2", void *) \
    X(EventCreate, "", void **, unsigned) \
    X(EventRecord, "", void *, void *) \
    X(EventQuery, "", void *) \
    X(EventElapsedTime, "", float *, void *, void *) \
    X(EventDestroy, "_v2", void *) \
    X(FuncGetName, "", const char **, void *) \
    X(FuncGetModule, "", void **, void *) \
    X(FuncGetParamInfo, "", void *, size_t, size_t *, size_t *) \
    X(FuncGetAttribute, "", int *, int, void *) \
    X(FuncSetAttribute, "", void *, int, int) \
    X(LinkCreate, "_v2", unsigned, void *, void *, void **) \
    X(LinkAddData, "_v2", void *, int, void *, size_t, const char *, unsigned, void *, void *) \
    X(LinkComplete, "", void *, void **, size_t *) \
    X(LinkDestroy, "", void *) \
    X(ModuleLoadData, "", void **, const void *) \
    X(ModuleGetFunction, "", void **, void *, const char *) \
    X(ModuleGetGlobal, "_v2", uint64_t *, size_t *, void *, const char *) \
    X(LaunchKernel, "", void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **, void **) \
    X(MemGetInfo, "_v2", size_t *, size_t *) \
    X(MemGetAddressRange, "_v2", uint64_t *, size_t *, uint64_t) \
    X(MemPoolCreate, "", void **, const struct pool_properties *) \
    X(MemPoolTrimTo, "", void *, size_t) \
    X(MemAllocFromPoolAsync, "", uint64_t *, size_t, void *, void *) \
    X(MemFreeAsync, "", uint64_t, void *) \
    X(MemcpyAsync, "", uint64_t, uint64_t, size_t, void *) \
    X(MemsetD8Async, "", uint64_t, unsigned char, size_t, void *)
// clang-format on

extern struct driver {
#define X(name, suffix, ...) int (*name)(__VA_ARGS__); // NOLINT(bugprone-macro-parentheses)
    DRIVER_CALLS(X)
#undef X
} cu;

/* Once the program has loaded the driver. False if that is older than 12.4. */
bool driver_open(void);
