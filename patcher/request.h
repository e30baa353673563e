/* One request to the keeper and its reply, for the rest of patcher/. */
#pragma once
#include "common/base/base.h"
#include "common/protocol/channel.h"

struct exchange {
    enum request_kind kind;
    uint64_t arguments[3];
    const void *payload;
    size_t size;
    void *answer;
    size_t capacity;
    const int *sent_fd;
    int *received_fd;
};

/* The result, or a negative errno: -EPIPE once the keeper has gone. */
int exchange(struct exchange exchange);
#define ASK(name, ...) exchange((struct exchange){.kind = REQUEST_##name, __VA_ARGS__})

/* Sends any size in pieces, each with its own address. */
int exchange_pieces(enum request_kind kind, uint64_t address, const void *bytes, size_t size);

/* As of the last reply; it costs no request. */
uint64_t last_unload_count(void);
