// A library that takes the place of a closed one gets clones of its own code.
// RUN: %cc %stock -shared -fPIC -DSTEP=1 %inputs/step.c -o %t.one.so
// RUN: %cc %stock -shared -fPIC -DSTEP=2 %inputs/step.c -o %t.two.so
// RUN: %cc %stock %s -o %t && %recloned hot_step %t %t.one.so %t.two.so | FileCheck %s
// CHECK-COUNT-2: hot_step ran
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PROLOGUE = 32 };

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        long (*step)(long) = dlsym(library, "hot_step");
        Dl_info found;
        char original[PROLOGUE];
        FILE *file = fopen(argv[i], "r");
        if (!dladdr(step, &found) ||
            pread(fileno(file), original, PROLOGUE, (char *)step - (char *)found.dli_fbase) < 0)
            return 1;
        for (int wait = 0; getenv("AUTOJIT_TRACE") && !memcmp(original, step, PROLOGUE) && wait < 20000;
             wait++)
            usleep(1000);
        printf("%ld\n", step(5));
        dlclose(library);
    }
}
