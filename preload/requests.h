/* Checks and carries out the compiler's requests, in the keeper. */
#pragma once
#include "common/protocol/channel.h"
#include "targets/freestanding/sys.h"

struct message {
    struct request request;
    uint64_t payload[MAX_PAYLOAD / sizeof(uint64_t)];
};

struct answer {
    long result;
    const void *payload; /* may be a bad address: only the kernel reads it */
    size_t size;
};

/* `size` is what was received. For a hold, -EINPROGRESS means that it is armed. */
struct answer answer_request(const struct message *message, size_t size);
