#include "common/base/reasons.h"

#include <stdarg.h>
#include <stdio.h>

static const struct {
    const char *name, *message, *advice;
} texts[] = {
#define X(name, message, advice) [REASON_##name] = {#name, message, advice},
    REASONS(X)
#undef X
};

bool refuse(struct refusal *why, enum reason reason, const char *detail, ...)
{
    va_list arguments;
    va_start(arguments, detail);
    why->reason = reason;
    (void)vsnprintf(why->detail, sizeof why->detail, detail, arguments);
    va_end(arguments);
    return false;
}

const char *reason_name(enum reason reason)
{
    return texts[reason].name;
}

char *refusal_advice(const struct refusal *why, unsigned circumstances)
{
    if (why->reason == REASON_NONE)
        return format("%s", "");
    const char *message = texts[why->reason].message, *advice = texts[why->reason].advice;
#define X(name, given, other) \
    advice = why->reason == REASON_##name && circumstances & (given) ? (other) : advice;
    OTHER_ADVICE(X)
#undef X
    return *why->detail ? format("%s (%s); %s", message, why->detail, advice)
                        : format("%s; %s", message, advice);
}

char *refusal_text(const struct refusal *why)
{
    return refusal_advice(why, 0);
}
