/* Counts a child of the test with software events, which need no PMU. */
#include "specializer/verify/counters.h"
#include "common/base/options.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum { PAGES = 1000, SLACK = 200, TASK_CLOCK = 0, PAGE_FAULTS = 1, CONTEXT_SWITCHES = 2 };

static int ends[2];

static void meet(int end)
{
    assert_int_equal(write(ends[end], "", 1), 1);
    assert_int_equal(read(ends[end], &(char){0}, 1), 1);
}

static void *fault_pages(void *unused)
{
    char *memory = mmap(NULL, PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, PAGES * PAGE, MADV_NOHUGEPAGE);
    memset(memory, 1, PAGES * PAGE);
    return unused;
}

static void *early_thread(void *unused)
{
    meet(1); /* the test may open its events */
    meet(1); /* it has */
    return fault_pages(unused);
}

static _Noreturn void application(void)
{
    close(ends[0]);
    pthread_t thread;
    pthread_create(&thread, NULL, early_thread, NULL);
    pthread_join(thread, NULL);
    pthread_create(&thread, NULL, fault_pages, NULL);
    pthread_join(thread, NULL);
    fault_pages(NULL);
    usleep(1000);
    _exit(0);
}

static void count_application(unsigned kind, double values[MAX_COUNTERS])
{
    options.counters = kind;
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    pid_t pid = fork();
    if (!pid)
        application();
    meet(0);
    counters_open(pid);
    meet(0);
    assert_int_equal(waitpid(pid, NULL, 0), pid);
    counters_read(values);
}

/* Each event has a count, or the status says that it has none. */
static void assert_status_agrees(const double values[MAX_COUNTERS])
{
    const char *status = counters_status(), *missing = strcasestr(status, "not counted: ");
    for (unsigned i = 0; i < MAX_COUNTERS; i++) {
        const char *name = strstr(status, counter_name(i));
        assert_non_null(name);
        assert_int_equal(values[i] < 0, missing && name > missing);
    }
}

static void off_counts_nothing(void **state)
{
    (void)state;
    double values[MAX_COUNTERS];
    count_application(COUNTERS_OFF, values);
    for (unsigned i = 0; i < MAX_COUNTERS; i++)
        assert_true(values[i] < 0);
    assert_non_null(strstr(counters_status(), "counters=off"));
}

static void software_events_cover_old_and_new_threads(void **state)
{
    (void)state;
    double values[MAX_COUNTERS];
    count_application(COUNTERS_SOFTWARE, values);
    assert_status_agrees(values);
    if (values[PAGE_FAULTS] < 0) {
        assert_non_null(strstr(counters_status(), "perf_event_paranoid"));
        skip();
    }
    assert_in_range(values[PAGE_FAULTS], 3 * PAGES, 3 * PAGES + SLACK);
    assert_true(values[TASK_CLOCK] > 0);
    assert_true(values[CONTEXT_SWITCHES] != 0); /* it slept: zero would be an invented number */
}

static void hardware_events_are_counted_or_explained(void **state)
{
    (void)state;
    double values[MAX_COUNTERS];
    count_application(COUNTERS_HARDWARE, values);
    assert_string_equal(counter_name(1), "instructions");
    assert_true(values[1] < 0 || values[1] > PAGES);
    assert_status_agrees(values);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(off_counts_nothing),
        cmocka_unit_test(software_events_cover_old_and_new_threads),
        cmocka_unit_test(hardware_events_are_counted_or_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
