/* What control groups and resource limits leave to autojit. It opens files, so it runs in the keeper or under
   process_use_files(). */
#pragma once
#include "common/protocol/channel.h"

/* `directory` is the process's own in /proc. */
struct app_limits limits_read(const char *directory);
