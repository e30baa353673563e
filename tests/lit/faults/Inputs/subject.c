// Repeats one round of work until its input ends, and says when the entry of its hot function changes.
#include "../../cases/case.h"

#include <poll.h>
#include <string.h>

static char entry[32];

// Before the library's constructor, which may patch it.
static void copy_entry(void)
{
    memcpy(entry, (void *)hot_mix, sizeof entry);
}
__attribute__((used, section(".preinit_array"))) static void (*const early)(void) = copy_entry;

int main(void)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    u64 first = work(1, 20000);
    for (int was_patched = 0; poll(&(struct pollfd){0, POLLIN}, 1, 1) == 0;) {
        int patched = memcmp(entry, OPAQUE((void *)hot_mix), sizeof entry) != 0;
        if (patched != was_patched)
            puts(patched ? "patched" : "restored");
        was_patched = patched;
        poll(NULL, 0, patched ? 20 : 0); // draws each step out, so that it can be hit
        CHECK(work(1, 20000) == first);
    }
    show("hash", first);
}
