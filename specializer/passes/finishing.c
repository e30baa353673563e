#include "specializer/passes/finishing.h"

#include <stdarg.h>

void finishing_note(const struct finishing *how, unsigned line, bool is_transformed, const char *pattern, ...)
{
    char text[NOTE_TEXT_SIZE];
    int used = snprintf(text, sizeof text, "%u %d ", line, is_transformed);
    va_list arguments;
    va_start(arguments, pattern);
    (void)vsnprintf(text + used, sizeof text - used, pattern, arguments);
    va_end(arguments);
    text[strcspn(text, "\n")] = '\0';
    add_line(how->loops, GUARD_TEXT_SIZE, text);
}
