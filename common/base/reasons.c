#include "common/base/reasons.h"

#include <stdarg.h>
#include <stdio.h>

static const struct {
    const char *message, *advice;
} texts[] = {
#define X(name, message, advice) [REASON_##name] = {message, advice},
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

char *refusal_text(const struct refusal *why)
{
    if (why->reason == REASON_NONE)
        return format("%s", "");
    const char *message = texts[why->reason].message, *advice = texts[why->reason].advice;
    return *why->detail ? format("%s (%s); %s", message, why->detail, advice)
                        : format("%s; %s", message, advice);
}
