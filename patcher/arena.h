/* Memory for generated code, inside the library's own image so that every unwinder finds its frames.
   Only one process allocates at a time. No address is ever used twice. */
#pragma once
#include "common/base/base.h"

/* Each range starts on a page, and is as long as was asked for. */
struct block {
    struct range code; /* readable and executable once committed */
    struct range data; /* zeroed and writable; within 2 GB of the code; may be empty */
};

struct frame {
    uint64_t code, fde;
};

/* -ENOSPC past options.max_code_mb, which counts what has not been discarded. */
int arena_reserve(size_t code_size, size_t data_size, struct block *block);

/* The same for data alone. It takes the turn to allocate by itself. */
int arena_reserve_data(size_t size, struct block *block);

/* Copies the code in, seals it, and announces its frames (by ascending address) to the unwinders.
   Blocks with frames are committed in the order in which they were reserved. */
int arena_commit(const struct block *block, const void *code, const struct frame *frames, size_t frame_count);

/* Gives back the pages of a block that no thread of the application has ever run. */
void arena_discard(const struct block *block);
