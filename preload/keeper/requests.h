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
    int fd; /* to pass along and then close, or 0 */
};

/* `size` is what was received, and `fd` the file that came with it, or -1. The answer may overwrite the
   payload. For a hold, -EINPROGRESS means that it is armed. */
struct answer answer_request(struct message *message, size_t size, int fd);
