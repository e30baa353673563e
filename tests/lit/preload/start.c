// When the compiler starts, and with what.
// clang-format off
// RUN: %subject %s -o %t.fat
// RUN: %cc -O2 -D_GNU_SOURCE -I%S/Inputs %s -o %t.lean
// RUN: %subject -DMARKED %s -o %t.marked

// RUN: %play detour %t.fat hot | FileCheck %s --check-prefix=LATER
// RUN: %play detour %t.fat threads | FileCheck %s --check-prefix=LATER
// RUN: env AUTOJIT_OPTIONS=eager=true %play detour %t.fat brief | FileCheck %s --check-prefix=AT-ONCE
// RUN: %play detour %t.marked brief | FileCheck %s --check-prefix=AT-ONCE
// RUN: env AUTOJIT_LOG=1 AUTOJIT_OPTIONS=eager=true %play detour %t.lean busy 2>%t.log | FileCheck %s --check-prefix=NEVER
// RUN: FileCheck %s --check-prefix=LEAN <%t.log
// LATER: children 0, then 1
// AT-ONCE: children 1, then 1
// AT-ONCE: opened
// NEVER: children 0, then 0
// LEAN: autojit: the executable: no embedded IR; if its file is yours to build
// LEAN-NOT: autojit:

// The library is found through a relative path and a symbolic link, after the program has left its directory.
// RUN: rm -rf %t.tree && mkdir -p %t.tree/{lib,bin,links} && cd %t.tree
// RUN: cp %lib lib && ln -s ../lib/libautojit.so links
// RUN: env AUTOJIT_LOG=1 LD_PRELOAD=links/libautojit.so %t.fat leave 2>&1 | FileCheck %s --check-prefix=MISSING
// RUN: ln -s %build/tests/tools/puppet bin/autojit
// RUN: env AUTOJIT_SCENARIO=surroundings AUTOJIT_TRACE=trace LD_PRELOAD=links/libautojit.so %t.fat leave
// RUN: sort trace | FileCheck %s --check-prefix=GIVEN
// MISSING: autojit: the compiler process: `autojit` is missing
// MISSING-NEXT: children 0
// GIVEN: directory {{.*}}.tree
// GIVEN-NEXT: variable AUTOJIT_SCENARIO=surroundings
// GIVEN-NEXT: variable AUTOJIT_TRACE=trace
// GIVEN-NOT: variable
// clang-format on
#include "subject.h"

#include <pthread.h>

#ifdef MARKED
__attribute__((used, retain, section("autojit_marks"))) static const int mark = 1;
#endif

static void *run_briefly(void *unused)
{
    for (volatile int i = 0; i < 100000; i++)
        continue;
    return unused;
}

int main(int argc, char **argv)
{
    int at_start = has_children();
    if (!strcmp(argv[1], "busy"))
        burn(150);
    while (!strcmp(argv[1], "hot") && !has_children())
        burn(5);
    for (pthread_t thread; !strcmp(argv[1], "threads") && !has_children();)
        CHECK(pthread_create(&thread, NULL, run_briefly, NULL) == 0 && pthread_join(thread, NULL) == 0);
    if (!strcmp(argv[1], "leave")) {
        CHECK(chdir("/") == 0 && clearenv() == 0);
        autojit_wait();
    }
    printf("children %d, then %d\n", at_start, has_children());
}
