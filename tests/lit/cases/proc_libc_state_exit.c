// errno, rand, strtok, the locale, a pending dlerror and the order of exit handlers are untouched.
// A careless library disturbs them through libc calls, or frees clones that exit handlers run.
// expect: specialized
#include "case.h"
#include <dlfcn.h>
#include <errno.h>
#include <locale.h>
#include <string.h>

enum { SLICES = 1000 };

static u64 x = 1;

static void registered_early(void)
{
    show("registered early", x = work(x, TAIL / 3));
}

static void registered_late(void)
{
    show("registered late", x = work(x, TAIL / 3));
}

static __attribute__((destructor)) void destructor(void)
{
    show("destructor", x = work(x, TAIL / 3));
}

int main(void)
{
    volatile int *error = &errno;
    printf("errno at start %d\n", *error);
    printf("dlerror at start %d\n", dlerror() != NULL);
    atexit(registered_early);
    char words[] = "one two";
    CHECK(strtok(words, " "));
    CHECK(!dlsym(RTLD_DEFAULT, "no_such_symbol"));

    int clobbered = 0;
    REPEAT (SLICES) {
        x += rand();
        *error = EDOM;
        x = work(x, WARM / SLICES);
        clobbered += *error != EDOM;
    }

    const char *message = dlerror();
    printf("dlerror kept %d\n", message && strstr(message, "no_such_symbol"));
    printf("errno clobbered %d, rand %d\n", clobbered, rand());
    printf("next word %s, locale %s\n", strtok(NULL, " "), setlocale(LC_ALL, NULL));
    atexit(registered_late);
    return 0;
}
