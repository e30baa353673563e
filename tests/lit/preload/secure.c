// In a set-uid or set-gid program the library does nothing. The loader would refuse it, so it is linked in.
// REQUIRES: root
// clang-format off
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %subject %s %lib -Wl,-rpath,%build -o program
// RUN: env AUTOJIT_REPORT=%t/plain.json ./program | FileCheck %s --check-prefix=PLAIN
// RUN: chgrp 65534 program && chmod g+s program
// RUN: env AUTOJIT_REPORT=%t/secure.json ./program >output
// RUN: grep -q 'secure 0' output || { FileCheck %s --check-prefix=SECURE <output && test ! -e secure.json; }
// PLAIN: secure 0, handlers 1
// SECURE: secure 1, handlers 0, children 0
// clang-format on
#include "subject.h"

#include <sys/auxv.h>
#include <sys/syscall.h>

int main(void)
{
    uint64_t action[4] = {0};
    if (getauxval(AT_SECURE)) /* not on a file system mounted nosuid */
        autojit_wait();
    syscall(SYS_rt_sigaction, 33, NULL, action, sizeof *action);
    printf("secure %lu, handlers %d, children %d\n", getauxval(AT_SECURE), action[0] > 1, has_children());
}
