#include "specializer/profile/recorder.h"

void autojit_record(struct observation *seen, uint64_t value, int64_t offset)
{
    observe(seen, value, offset);
}
