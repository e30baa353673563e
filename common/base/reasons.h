/* A refusal: a row of the table of reasons, and what was at fault. */
#pragma once
#include "common/base/base.h"
#include "common/protocol/reason_table.h"

struct refusal {
    enum reason reason;
    char detail[160]; /* the symbol or construct at fault; may be empty */
};

/* Fills in `why` and returns false, so that a check can end with `return refuse(...)`. */
bool refuse(struct refusal *why, enum reason reason, const char *detail, ...) PRINTF_LIKE(3);

/* "message (detail); advice", or "" for REASON_NONE. The caller frees it. */
char *refusal_text(const struct refusal *why);

/* The same, with the advice that fits these circumstances. */
char *refusal_advice(const struct refusal *why, unsigned circumstances);

const char *reason_name(enum reason reason); /* as the table has it; NULL for REASON_NONE */
