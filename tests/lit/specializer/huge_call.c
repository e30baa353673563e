// Each captured call would read 64 GB and take minutes. It is probed and rehearsed by its first iterations.
// RUN: %cc %stock -g %s -o %t
// RUN: %kept --report %t.json --function hot_scan --guard 'divisor == 7' -- %t
// RUN: jq -e '.functions[] | select(.name == "hot_scan") | .clones[0] \
// RUN:     | .rehearsals > 0 and (.cautious | not) and any(.loops[]; .transformed) and .hits > 0' %t.json

// Those are enough to catch a wrong clone.
// RUN: %same --options trial=false,tune=false,inject=wrong-bold --report %t.json --function hot_scan -- %t
// RUN: FileCheck %s < %t.json
// CHECK: differed in rehearsal (in its result)
#include "Inputs/drive.h"
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>

enum { FILLED = 1 << 18 };
static const u64 huge = 16UL << 30;
static sigjmp_buf enough;

HOT unsigned hot_scan(const unsigned *values, u64 count, unsigned divisor)
{
    unsigned sum = 0;
    for (u64 i = 0; i < count; i++)
        sum += (values[i] + (unsigned)i) / divisor % divisor;
    return sum;
}

static void drive_leave(int signal)
{
    siglongjmp(enough, 1);
}

// The test cannot afford to see a call through, so it jumps out of each. A snapshot knows nothing of that.
static void drive_begin(const unsigned *values, u64 count)
{
    // The first outlasts the start of its watch, so that it is known to be long.
    long microseconds = count == huge - 3 ? 300000 : 15000;
    if (sigsetjmp(enough, 1))
        return;
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = microseconds}, NULL);
    show("never", hot_scan(values, count, OPAQUE(7)));
}

int main(void)
{
    unsigned *values = mmap(NULL, huge * sizeof *values, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(values != MAP_FAILED && !mprotect(values, FILLED * sizeof *values, PROT_READ | PROT_WRITE));
    u64 state = 1, count = huge - 1;
    REPEAT (FILLED)
        values[i] = next_random(&state);
    signal(SIGVTALRM, drive_leave);
    for (clock_t start = clock(); drive_goes_on("hot_scan", SPECIALIZED, "divisor == 7", start);)
        drive_begin(values, count -= 2);
    // The clone's loop is not cut short in the program.
    show("sum", hot_scan(values, OPAQUE(4 * FILLED + 3), OPAQUE(7)));
}
