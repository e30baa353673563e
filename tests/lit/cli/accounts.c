// Every sample is listed once, and the parts of the CPU time add up.
// RUN: rm -rf %t && mkdir %t && cd %t && %cc %packed %s -o prog
// DEFINE: %{adds_up} = jq -e '(.fat_ms + .library_ms + .kernel_ms - .cpu_ms | fabs) < 0.01 and \
// DEFINE:     (([.functions[].saved_ms] | add) - .saved_ms | fabs) < 0.01 and ([.functions[].cpu_share] | add) < 1.0001'

// A loop keeps its time after its clone has lost.
// RUN: UNTIL='no clone measured faster' %same --options inject=slow,tune=0 --report loop.json \
// RUN:     --specialized hot_loop -- ./prog loop
// RUN: %{adds_up} loop.json && jq -e '[.functions[] | select(.loop and .clones[0].withdrawn_at_ms) | .cpu_share] | add > 0.6' loop.json

// What ran before the compiler started is not charged to the first fat function. System calls are the kernel's.
// RUN: UNTIL='"gain"' %same --report parts.json --specialized hot_mix -- ./prog parts && %{adds_up} parts.json
// RUN: jq -e '.library_ms > 100 and .kernel_ms > 100 and ([.functions[] | select(.file == $p) | .cpu_ms] | add) < .cpu_ms - 250' \
// RUN:     --arg p "$(realpath prog)" parts.json

// A compiler that starts anew keeps the clones and the times of the one before.
// RUN: %same --options tune=0 --report again.json --function hot_before --state reverted --reason RESTARTED --min-clones 1 \
// RUN:     --function hot_both --min-clones 2 -- ./prog again && %{adds_up} again.json
// RUN: jq -e '.functions[] | select(.name == "hot_both") | .clones[0].withdrawn_at_ms <= .clones[-1].live_at_ms and \
// RUN:     .clones[0].dispatch < .clones[-1].dispatch and .saved_ms > 0' again.json

// A clone whose calls stop before its trial has ended is shown so, and is credited with nothing.
// RUN: printf '[functions]\nhot = hot_before\n' > a.ini
// RUN: AUTOJIT_CONFIG=a.ini %same --options only-listed=1 --report trial.json --specialized hot_before -- ./prog trial
// RUN: jq -e '.saved_ms == 0 and any(.functions[].clones[]; .on_trial and .gain == null)' trial.json
// RUN: %autojit report trial.json | grep -F 'hot_before [on trial]' && %autojit report --html trial.json | grep '<td.*on trial'
#include "../specializer/Inputs/drive.h"

#include <fcntl.h>
#include <sys/prctl.h>

static volatile int goes_on = 1;
static volatile u64 sink;

NOINLINE static void look(void)
{
    static int has_lost;
    has_lost = has_lost || !report_lacks(getenv("UNTIL"));
    goes_on = !has_lost || clock() < CLOCKS_PER_SEC / 4;
}

// It has nothing to gain.
HOT void hot_loop(u64 factor)
{
    for (u64 round = 1; goes_on; round++) {
        u64 x = round;
        REPEAT (2000)
            x = x * factor ^ x >> 31;
        sink = x;
        if (round % 1024 == 0)
            look();
    }
}

static u64 one_round(void)
{
    return work(1, 100000);
}

static void parts(void)
{
    static char text[1 << 22];
    int zeros = open("/dev/zero", O_RDONLY);
    for (clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;)
        sink = strspn(memset(text, 'a' + sink % 2, sizeof text - 1), "abcdefghijklmnopqrstuvwxyz");
    repeat(one_round);
    for (clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;)
        CHECK(read(zeros, text, sizeof text) > 0);
}

DEFINE_STIRRING(hot_before, 1000)
DEFINE_STIRRING(hot_both, 1001)
DEFINE_STIRRING(hot_after, 1002)

// Its callees stay roots of their own.
__attribute__((optnone, noinline)) static void again(void)
{
    UNTIL("hot_before", SPECIALIZED, "\"gain\"", hot_before(OPAQUE(7)));
    UNTIL("hot_both", SPECIALIZED, "\"gain\"", hot_both(OPAQUE(7)));
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        REPEAT (100)
            sink = hot_both(OPAQUE(7));
    CHECK(prctl(PR_SET_DUMPABLE, 1) == 0);
    UNTIL("hot_after", SPECIALIZED, "", hot_after(OPAQUE(7)));
    UNTIL("hot_both", SPECIALIZED, "", hot_both(OPAQUE(7)));
}

// One call between looks is too few for a trial.
static void trial(void)
{
    for (int looks = 0; looks < 20000 && report_lacks("on_trial"); looks++, usleep(1000))
        sink = hot_before(OPAQUE(7));
}

int main(int argc, char **argv)
{
    if (*argv[1] == 'l')
        hot_loop(OPAQUE(0x9e3779b97f4a7c15));
    else
        (*argv[1] == 'p' ? parts : *argv[1] == 't' ? trial : again)();
}
