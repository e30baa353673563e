#include <errno.h>
#include <pthread.h>
#include <stdio.h>

int overridden_data = 1000;
extern int copied_data;
extern _Thread_local int exported_local;
_Thread_local int program_local = 8;
static _Thread_local _Alignas(64) char aligned_local[3];

int kept(int), hot_calls(int), hot_data(int), hot_thread_locals(int), *hot_program_local(void);
void *hot_address(int);

int overridden(int x)
{
    return x + 2000;
}

__attribute__((noinline)) int hot_program(int x)
{
    copied_data++;
    exported_local += 100;
    return hot_data(x) + kept(x) + copied_data + overridden_data + ++aligned_local[x % 3] + ++program_local;
}

static void *run(void *result)
{
    for (int i = 1; i < 4; i++) {
        printf("%d ", hot_calls(i));
        printf("%d ", hot_program(i));
        printf("%d ", hot_thread_locals(i));
        printf("%d %d %d\n", errno, exported_local, hot_program_local() == &program_local);
    }
    return result;
}

int main(void)
{
    pthread_t thread;
    run(NULL);
    printf("%d %d\n", hot_address(0) == (void *)kept, hot_address(1) == (void *)puts);
    return pthread_create(&thread, NULL, run, NULL) || pthread_join(thread, NULL);
}
