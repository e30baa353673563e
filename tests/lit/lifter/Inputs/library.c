/* Every way in which a shared library's name can be bound; library_user.c overrides some. */
#include <errno.h>
#include <stdio.h>

#define HOT __attribute__((noinline))

int overridden_data = 1;
int copied_data = 2;
extern int second_name __attribute__((alias("copied_data")));
__attribute__((visibility("hidden"))) int hidden_data = 3;
_Thread_local int exported_local = 4;
static _Thread_local int own_local = 5, other_local = 6;
extern _Thread_local int program_local __attribute__((weak));
extern int absent(int) __attribute__((weak));

HOT int overridden(int x)
{
    return x + 100;
}

HOT int kept(int x)
{
    return x + hidden_data++;
}

static int doubled(int x)
{
    return 2 * x;
}

static int (*resolve_indirect(void))(int)
{
    return hidden_data ? doubled : NULL;
}

static int indirect(int) __attribute__((ifunc("resolve_indirect")));

HOT int hot_calls(int x)
{
    return indirect(kept(overridden(x))) + (absent ? absent(x) : 7);
}

HOT int hot_data(int x)
{
    copied_data += x;
    return overridden_data++ + hidden_data++;
}

HOT int hot_thread_locals(int x)
{
    errno = x;
    own_local += other_local++;
    return exported_local++ + 10 * own_local;
}

HOT int *hot_program_local(void)
{
    return &program_local;
}

HOT void *hot_address(int which)
{
    return which ? (void *)puts : (void *)kept;
}
