/* Every number that steers a decision about a root: type, name, value, unit and reason. A limit that belongs
   to one pass or one mechanism stands beside its code. */
#pragma once
#include "common/base/base.h"

// clang-format off
#define TUNABLES(X) \
    /* Sampling */ \
    X(uint64_t, QUICK_SAMPLE_NS, 1 * MS, "ns", "The kernel rounds it up to its tick.") \
    X(uint64_t, SLOW_SAMPLE_NS, 20 * MS, "ns", "While nothing happens; a new phase still shows.") \
    X(uint64_t, QUIET_SPELL_NS, 250 * MS, "ns", "Without a job for this long, sampling slows.") \
    X(uint64_t, BUSY_SPELL_NS, 30 * MS, "ns", "The same with no idle core, where each look costs the program.") \
    X(uint64_t, EAGER_POLL_NS, 500 * US, "ns", "Between looks at a site or trial that has just been armed.") \
    X(uint64_t, TRIAL_POLL_NS, 3 * MS, "ns", "The same for a trial with no idle core.") \
    X(uint64_t, POLL_NS, 4 * MS, "ns", "Between looks while samples come quickly.") \
    X(uint64_t, SLOW_POLL_NS, 50 * MS, "ns", "Between looks otherwise.") \
    X(uint64_t, BUSY_POLL_NS, 200 * MS, "ns", "What that grows to with no idle core.") \
    X(uint64_t, HEAT_PERIOD_NS, 40 * MS, "ns", "The longest that heat may be out of date.") \
    /* Choosing roots */ \
    X(double, MUCH_HEAT, 0.25, "share of time", "A root that is worth a bet.") \
    X(double, SOME_HEAT, 0.08, "share of time", "A root that is worth tuning, or a second look.") \
    X(double, TINY_CALL_NS, 80, "ns", "Such a call gains more from being inlined than from a clone.") \
    X(double, SHORT_CALL_NS, 1000, "ns", "Such a call gains something from being inlined.") \
    X(double, SPENT_GAIN, 2.5, "ratio", "The calls of a clone that has gained this count as this much longer.") \
    X(double, ATTEMPT_NS, 50 * MS, "ns", "What an attempt at a small function takes.") \
    X(double, ATTEMPT_BYTE_NS, 10 * US, "ns", "What each byte of the original's code adds.") \
    X(double, PATIENCE_RATIO, 4, "ratio", "An attempt may take this many times as long as its root has run.") \
    X(uint64_t, SETTLING_NS, 5 * MS, "ns", "An entry that is not passed in this time yields to a running loop.") \
    X(uint64_t, LONG_WAIT_NS, 30 * MS, "ns", "After this, one arrival will do, and none means one long call.") \
    /* Workers */ \
    X(unsigned, SPARE_WORKERS, 7, "processes", "Beyond one for each idle core; they keep armed roots' state.") \
    X(uint64_t, SLOW_JOB_NS, 400 * MS, "ns", "After this, only a large compile of a hot root holds up others.") \
    X(uint64_t, STUCK_JOB_NS, 2 * SECOND, "ns", "After this, it no longer counts among the jobs that run.") \
    X(uint64_t, IDLE_WORKER_NS, 1 * SECOND, "ns", "A worker that has waited this long gives its memory back.") \
    X(uint64_t, WAITING_PLAN_NS, 10ULL * SECOND, "ns", "One that has a plan waits longer, as it was dear to make.") \
    /* Capturing */ \
    X(unsigned, MOMENTS, 3, "held calls", "Two tell a constant from a counter; the third, from chance.") \
    X(unsigned, WARY_MOMENTS, 6, "held calls", "Where values have changed before.") \
    X(unsigned, CYCLE_MOMENTS, 20, "held calls", "Where values in memory may go round in a cycle.") \
    X(uint64_t, HOLD_LIMIT_NS, 2 * MS, "ns", "The longest that a thread of the program is kept waiting.") \
    X(uint64_t, DEAREST_CAPTURE_NS, 10 * MS, "ns", "Holds of this length in all end the search for a cycle.") \
    X(uint64_t, NEIGHBOUR_SPAN_NS, 300 * US, "ns", "The calls of this long before a hold come with it.") \
    X(unsigned, LEAST_NEIGHBOURS, 9, "calls", "Fewer cannot tell sets of values from chance.") \
    X(unsigned, USUAL_NEIGHBOURS, 40, "calls", "More than the longest cycle that gets a case for each shape.") \
    X(double, LONE_CALL_NS, 500 * US, "ns", "Such a call is too long to wait for its neighbours.") \
    X(double, HEAVY_CALL_NS, 8 * MS, "ns", "Such a call is rehearsed on the first iterations of its loops.") \
    X(double, HEAVY_ITERATION_NS, 300 * US, "ns", "The same for one iteration of a loop root.") \
    /* Growing and planning */ \
    X(unsigned, GROWTH_ROUNDS, 6, "probes", "Each round inlines one more level of hot calls.") \
    X(unsigned, TREE_LIMIT, 4000, "IR instructions", "A larger tree takes too long to compile.") \
    X(unsigned, SMALL_BODY, 60, "IR instructions", "Such a callee is always inlined.") \
    X(unsigned, MEDIUM_BODY, 300, "IR instructions", "A larger one must be the only callee, or a frequent one.") \
    X(unsigned, LARGE_BODY, 1500, "IR instructions", "The largest callee that is inlined.") \
    X(double, FREQUENT_CALL_NS, 300, "ns", "Calls this close together feel the cost of calling.") \
    X(double, CALLING_NS, 10, "ns", "What inlining a call saves, with what that lets the optimizer see.") \
    X(double, RARE_CALL_NS, 4 * US, "ns", "Calls this far apart gain nothing by being inlined.") \
    X(double, ORDERED_CALL_NS, 200 * US, "ns", "Unless they are ordered sums, up to this length.") \
    X(double, MAJOR_SCORE, 0.04, "share of work", "A value that shapes this much may split the calls into cases.") \
    X(double, MINOR_SCORE, 0.002, "share of work", "A value that shapes less is not worth its guard.") \
    X(double, MINOR_LOOP, 0.01, "share of work", "A smaller loop nest gets no gate of its own.") \
    X(double, LEAST_CASE, 0.08, "share of work", "A smaller case is compiled only as part of a whole cycle.") \
    X(uint64_t, CASES_NS, 1 * SECOND, "ns", "What a root's cases may take to compile, beyond the time that it has run.") \
    X(double, LEAST_COVERAGE, 0.4, "share of work", "Cases that take less do not repay their guards.") \
    X(double, GOOD_COVERAGE, 0.9, "share of work", "Cases that take this much are the whole picture.") \
    X(double, MAJOR_LOSS, 0.8, "share of coverage", "What a further major guard must leave.") \
    X(double, MINOR_LOSS, 0.995, "share of coverage", "What any other guard must leave.") \
    /* Trials */ \
    X(double, LEAST_GAIN, 1.03, "ratio", "A batch is won by this much.") \
    X(double, CLEAR_GAIN, 1.4, "ratio", "A batch that is this far from even counts double.") \
    X(double, GREAT_GAIN, 8, "ratio", "Lanes that gain less are also tried against none.") \
    X(double, STUB_NS, 1, "ns", "What the jump to a clone adds to each call.") \
    X(double, OSR_ENTRY_NS, 8, "ns", "The same for a loop, whose rival in a trial is entered in that way too.") \
    X(int, BATCHES_TO_WIN, 6, "batches", "The lead that ends a trial as won.") \
    X(int, BATCHES_TO_LOSE, 4, "batches", "The deficit that ends it as lost.") \
    X(double, DEAREST_TRIAL_NS, 15 * MS, "ns", "A trial whose harness has cost the program this much is lost.") \
    X(double, OTHER_PHASE, 0.8, "share of calls", "A batch in which so many fail the guards says nothing of the clone.") \
    X(double, PHASE_PATIENCE_NS, 400 * MS, "ns", "The longest that a trial waits for its clone's phase to return.") \
    X(double, REHEARSED_GAIN, 1.04, "ratio", "The least that a timing in snapshots can show.") \
    X(double, HOPELESS_GAIN, 0.7, "ratio", "A clone this slow in snapshots gets no trial.") \
    X(double, LOOP_RETURN_NS, 2 * MS, "ns", "A loop's clone returns this often, so that it can be replaced.") \
    X(double, LOOP_RETURN_RATIO, 200, "ratio", "Or as seldom as this, since the original then runs one iteration.") \
    /* Living with a clone */ \
    X(uint64_t, REVIEW_NS, 8 * MS, "ns", "Between readings of a clone's misses.") \
    X(double, FAILING_NS, 12 * MS, "ns", "Missed calls must add up to this before they are weighed.") \
    X(double, SLIGHT_MISSES, 0.2, "share of time", "Missed calls that take less are not worth another clone.") \
    X(double, RETRY_RATIO, 4, "ratio", "Of the program's age at a second try to that at the failure.") \
    X(double, VAIN_RATIO, 2, "ratio", "The same after a look at missed calls that has brought no further clone.") \
    X(double, AUDIT_RATIO, 4, "ratio", "Of the program's age at an audit to that at the one before.") \
    X(uint64_t, FIRST_AUDIT_NS, 500 * MS, "ns", "From going live; a program's blank start is often over by then.") \
    X(double, LONGEST_AUDIT_NS, 200 * MS, "ns", "A longer call is not audited.") \
    X(uint64_t, WARM_SPELL_NS, 1 * SECOND, "ns", "A shorter run with a warm cache compiles nothing.") \
    /* The unit */ \
    X(double, UNIT_SHARE, 0.25, "share of time", "Code without a clone that takes less is not worth a unit.") \
    X(double, UNIT_GAIN, 1.2, "ratio", "A function whose own clone gains this stays outside.") \
    X(double, UNIT_CALL_NS, 12 * US, "ns", "A longer call gains nothing from being in it.") \
    X(double, LONG_CALLS_SHARE, 0.6, "share of time", "Where such calls take this much there is no unit; in a young run, half as much.") \
    X(uint64_t, SURVEY_NS, 700 * MS, "ns", "After this, only hot functions are still awaited as its entries.") \
    X(unsigned, POOR_ATTEMPTS, 3, "attempts", "After so many in a row, it goes before the other roots.") \
    X(unsigned, UNIT_SAMPLES, 40, "samples", "Fewer miss too many of the hot functions.") \
    X(double, UNIT_BYTE_NS, 50 * US, "ns", "Its price, for each byte of the sampled functions' code.") \
    X(double, UNIT_PATIENCE, 6, "ratio", "With an idle core, it may take this many times as long as the program has run.") \
    X(double, UNIT_HARM_NS, 30 * MS, "ns", "What its patches, holds and counting cost the program.") \
    X(double, UNIT_BET, 0.015, "share of the run", "With none, its price may be this much.") \
    X(double, UNIT_RETRY_RATIO, 8, "ratio", "Of the program's age at its next audit or attempt to that at the last.") \
    X(uint64_t, UNIT_AUDIT_NS, 4ULL * SECOND, "ns", "The earliest audit of one from the cache.") \
    X(double, UNIT_AUDIT_PRICE_NS, 300 * MS, "ns", "With no idle core, an audit waits until this much is left.") \
    X(unsigned, UNIT_LIMIT, 60000, "IR instructions", "Of all members, and again of all that is compiled.") \
    X(unsigned, UNIT_GROWTH, 8000, "IR instructions", "What inlining may add to one function.") \
    X(unsigned, LARGE_INTERPRETER, 6000, "bytes", "One with more code gets no attempt of its own.") \
    X(double, ENTRY_SHARE, 0.015, "share of time", "A function with less is not worth a patch and a rehearsal.") \
    X(uint64_t, ENTRY_WAIT_NS, 80 * MS, "ns", "A function that is not called in this time is no way in.") \
    X(uint64_t, ENTRY_CALL_NS, 15 * MS, "ns", "Nor is one whose call takes longer.") \
    X(uint64_t, ENTRY_SPACING_NS, 8 * MS, "ns", "Between the calls on which an entry is rehearsed.") \
    X(double, LEAST_ENTRY_NS, 12, "ns", "A shorter call loses more to the jump than it gains.") \
    X(unsigned, LEAST_COUNTINGS, 3, "rounds", "Of counting. They go on while they find frequent callees.") \
    X(unsigned, MOST_COUNTINGS, 6, "rounds", "Each adds another level of those.") \
    X(double, LEAST_NOVELTY, 0.01, "share of work", "A round that finds this much in new code has met a new phase.") \
    X(unsigned, COUNTING_BURSTS, 40, "bursts", "In each round.") \
    X(uint64_t, BURST_NS, 100 * US, "ns", "Many short ones see more of the program than a few long ones.") \
    X(uint64_t, BURST_PAUSE_NS, 1700 * US, "ns", "So that the rounds span a program's short phases.") \
    X(double, COUNTING_HARM, 0.4, "share of a burst", "What the program loses in it.") \
    X(double, FREQUENT_CALLS, 2e-5, "calls per instruction", "A callee with so many becomes a member.") \
    X(double, INLINE_MERIT, 7e-7, "calls per instruction", "What each instruction of an inlined callee must repay.") \
    X(double, CODE_MERIT, 2e-6, "share of work", "The same for a callee that gets code of its own.") \
    X(double, COPY_MERIT, 3e-5, "runs per instruction", "And for a block that is copied onto a hot path.") \
    X(double, DETOUR_SPACING_NS, 2 * US, "ns", "An interpreter's detours, of some 40 ns each, may come this often.") \
    X(double, MOST_DETOURS, 1e5, "detours", "What a burst of them may take.") \
    X(uint64_t, OUTGROWN_NS, 500 * MS, "ns", "Too many for this long, and the unit is built again.") \
    X(double, LEAST_PACE, 4e-6, "calls per ns", "A pacemaker with fewer cannot time a slice.") \
    X(double, MOST_PACE, 1.5e-3, "calls per ns", "Counting more would slow the unit.") \
    X(double, ALL_PACE, 5e-3, "calls per ns", "The same for all pacemakers together.") \
    X(uint64_t, SLICE_NS, 2 * MS, "ns", "Of the unit's trial.") \
    X(uint64_t, LONG_SLICE_NS, 14 * MS, "ns", "Of its second round, which spans most programs' steps.") \
    X(double, HOPELESS_PROGRESS, 0.93, "ratio", "A unit that is slower in the first round gets no second.") \
    X(uint64_t, WARMING_NS, 400 * US, "ns", "After a change of arms, the caches hold the other's code.") \
    X(uint64_t, LONGEST_LAG_NS, 30 * MS, "ns", "The longest wait for the calls that began in the other arm.") \
    X(unsigned, LEAST_SLICES, 80, "slices", "Fewer may lie in one short phase.") \
    X(double, LEAST_PROGRESS, 1.015, "ratio", "The unit wins by this much.") \
    /* GPU kernels */ \
    X(double, HOT_KERNEL_NS, 20 * MS, "ns", "The launches that no case has taken are worth an attempt from this time.") \
    X(unsigned, LEAST_KERNEL_LAUNCHES, 24, "launches", "And from this count, since a rehearsal costs about ten.") \
    X(unsigned, LUKEWARM_KERNEL_LAUNCHES, 3000, "launches", "From this count, a kernel is tried even if its values reshape nothing.") \
    X(double, LUKEWARM_KERNEL_NS, 3.0 * SECOND, "ns", "And from this time.") \
    X(unsigned, KERNEL_TRIAL_LAUNCHES, 4, "launches", "Of each arm.") \
    X(double, BRIEF_KERNEL_NS, 200 * US, "ns", "A shorter kernel's times are noisy, so its trial has more.") \
    X(double, LEAST_KERNEL_GAIN, 1.03, "ratio", "A kernel's clone wins by this much.") \
    X(unsigned, KERNEL_QUEUE_LENGTH, 2048, "launches", "More than the driver queues; a trial that has stood for so many is over.") \
    X(uint64_t, KERNEL_POLL_NS, 500 * US, "ns", "Between looks at a case that the program is loading or trying.") \
    /* Sharing with other processes */ \
    X(uint64_t, WAITING_POLL_NS, 6 * MS, "ns", "Between looks at a first attempt that another process has claimed.") \
    X(uint64_t, STALLED_CLAIM_NS, 400 * MS, "ns", "A claim whose work stands still this long is passed over.") \
    /* The budget */ \
    X(double, FREE_HARM_NS, 7 * MS, "ns", "What any run may lose.") \
    X(double, HARM_SHARE, 0.006, "share of the run", "What it may lose beyond that.") \
    X(double, SAVINGS_SHARE, 0.15, "share of savings", "What is put back into further attempts.") \
    X(double, FREE_CPU_NS, 1 * SECOND, "ns", "The time on idle cores that any run may use.") \
    X(double, LIKELY_SAVING, 0.25, "share of its time", "With an idle core, a root may overdraw this until attempts keep failing.") \
    X(double, CPU_SHARE, 0.5, "share of the run", "What it may use beyond that.") \
    X(double, NEIGHBOUR_HARM, 0.005, "share of CPU time", "Work on an idle core competes for caches and power.") \
    X(double, SIBLING_HARM, 0.15, "share of CPU time", "On another thread of a busy core, for much more.") \
    X(double, JOB_NS, 4 * MS, "ns", "The price of any job.") \
    X(double, PROBING_NS, 20 * US, "ns", "The price of profiling one IR instruction.") \
    X(double, COMPILING_NS, 100 * US, "ns", "The price of compiling one.") \
    X(double, LOOKS_PER_COMPILE, 3, "ratio", "The least price of a compile, over what its profile has cost.") \
    X(double, CASE_NS, 30 * MS, "ns", "What unrolling or lanes may add to it, for each case.") \
    X(double, GOOD_ODDS, 0.2, "share of time", "A plan that reshapes this much is likely to win.") \
    X(double, FAIR_ODDS, 0.1, "share of time", "With no idle core, one that reshapes this much is compiled on credit.") \
    X(double, LOOK_CREDIT_NS, 25 * MS, "ns", "With no idle core, what a hot root may overdraw to be profiled.") \
    X(double, LOOK_SHARE, 0.12, "share of its time", "What a new one may overdraw besides, while no attempt has failed.") \
    X(double, COMPILE_CREDIT_NS, 150 * MS, "ns", "And to be compiled, given fair odds.") \
    X(double, CREDIT_SHARE, 0.3, "share of its time", "Fair odds get this much more credit as the root runs on.") \
    X(double, FULL_PROMISE, 0.5, "share of its time", "A plan that reshapes less gets less of that.") \
    X(double, TUNING_RESERVE_NS, 300 * MS, "ns", "With no idle core, tuning waits until this much is left.")
// clang-format on

#define X(type, name, value, unit, reason) static const type name = (value);
TUNABLES(X)
#undef X
