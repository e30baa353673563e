// The limits of control groups are read from both versions' files, up to the top of what is mounted.
// clang-format off
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %cc -D_GNU_SOURCE -I%root %s %root/preload/process/limits.c %root/targets/freestanding/sys.c -o limits
// RUN: mkdir -p proc two/a/b pids/b cpu/a/b cpuset/a/b && touch proc/{cgroup,mountinfo}
// RUN: ./limits | grep -qx 'plenty, inf'

// RUN: echo '0::/a/b' > proc/cgroup && echo "1 0 0:1 / $PWD/two rw shared:4 - cgroup2 none rw" > proc/mountinfo
// RUN: echo 'max 100000' > two/a/b/cpu.max && echo max > two/a/b/pids.max && echo 3 > two/a/b/pids.current
// RUN: ./limits | grep -qx 'plenty, inf'
// RUN: echo '50000 100000' > two/a/cpu.max && echo '400000 100000' > two/cpu.max
// RUN: echo 200 > two/pids.max && echo 36 > two/pids.current
// RUN: ./limits | grep -qx '25, 0.5'

// In a container, the mount of the pids controller starts below the root.
// RUN: printf '3:cpuset:/a/b\n2:cpu,cpuacct:/a/b\n1:pids:/a/b\n' > proc/cgroup
// RUN: echo "2 0 0:2 /a $PWD/pids rw - cgroup none rw,pids" >> proc/mountinfo
// RUN: echo "3 0 0:3 / $PWD/cpu rw - cgroup none rw,cpu,cpuacct" >> proc/mountinfo
// RUN: echo "4 0 0:4 / $PWD/cpuset rw - cgroup none rw,cpuset" >> proc/mountinfo
// RUN: echo 100000 | tee {cpu/a,cpu/a/b,cpuset/a}/cpu.cfs_period_us && echo 1000 > cpuset/a/cpu.cfs_quota_us
// RUN: echo -1 > cpu/a/b/cpu.cfs_quota_us && echo 250000 > cpu/a/cpu.cfs_quota_us
// RUN: echo 10 > pids/b/pids.max && echo 12 > pids/b/pids.current
// RUN: ./limits | grep -qx '0, 2.5'
// clang-format on
#include "preload/process/limits.h"

#include <stdio.h>

int main(void)
{
    struct app_limits limits = limits_read("proc");
    if (limits.spare_processes > 100)
        printf("plenty, %g\n", limits.cpu_quota);
    else
        printf("%lu, %g\n", limits.spare_processes, limits.cpu_quota);
}
