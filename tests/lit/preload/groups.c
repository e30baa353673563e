// In control groups of its own, the compiler learns their limits, and none starts where pids.max is tight.
// REQUIRES: cgroup-pids, cgroup-cpu
// clang-format off
// RUN: %subject %s -o %t
// RUN: group() { mktemp -d "/sys/fs/cgroup/$1$(grep -E "[:,]$1[:,]" /proc/self/cgroup | cut -d: -f3)/autojit-XXXXXX"; }
// RUN: pids=$(group pids) && cpu=$(group cpu)
// RUN: trap 'while grep -q . $pids/tasks; do sleep 0.01; done; rmdir $pids $cpu' EXIT
// RUN: inside() { (echo 0 > $pids/tasks && echo 0 > $cpu/tasks && exec "$@"); }
// RUN: echo 200 > $pids/pids.max && echo 50000 > $cpu/cpu.cfs_quota_us
// RUN: inside %play words %t | FileCheck %s --check-prefix=ROOM
// RUN: echo 40 > $pids/pids.max
// RUN: AUTOJIT_LOG=1 inside %play words %t 2>&1 | FileCheck %s --check-prefix=TIGHT
// ROOM: children 1
// ROOM: spare processes 3{{[0-3]}}, quota 0.5
// TIGHT: pids.max leaves too few processes
// TIGHT: children 0
// clang-format on
#include "subject.h"

volatile void *words;

int main(void)
{
    autojit_wait();
    printf("children %d\n", has_children());
}
