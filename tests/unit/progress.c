#include "specializer/policy/progress.h"
#include "tests/unit/chance.h"

enum { HISTORIES = 60, PHASES = 4 };

struct program {
    double gain, noise;
    unsigned phase_slices; /* how long each phase lasts */
    unsigned unit_phase;   /* a phase, from 1, whose slices all go to the unit, as a long call's would */
};

/* The phases differ a hundredfold in their rates, and share some pacemakers. */
static enum trial_result try(struct program program, double *gain)
{
    static struct slice slices[MOST_SLICES];
    double rates[PHASES][MAX_PACEMAKERS] = {0};
    for (unsigned phase = 0; phase < PHASES; phase++)
        for (unsigned i = phase; i < phase + 3; i++)
            rates[phase][i] = chance_between(100, 10000);
    enum trial_result result = TRIAL_UNDECIDED;
    for (size_t count = 0; !result;) {
        unsigned phase = count / program.phase_slices % PHASES;
        struct slice *slice = &slices[count];
        *slice = (struct slice){.is_unit = phase + 1 == program.unit_phase || chance_of(0.5), .ns = 2e6};
        double speed =
            chance_noise(program.noise) * (slice->is_unit ? program.gain : 1) * (chance_of(0.03) ? 0.3 : 1);
        for (size_t i = 0; i < MAX_PACEMAKERS; i++)
            slice->calls[i] = rates[phase][i] * speed;
        count++;
        if (count % 20 == 0 && count >= 80)
            result = progress_verdict(slices, count, count == MOST_SLICES, gain);
    }
    return result;
}

static double share_won(struct program program)
{
    double won = 0, gain;
    for (unsigned history = 0; history < HISTORIES; history++)
        won += try(program, &gain) == TRIAL_WON;
    return won / HISTORIES;
}

static void a_gain_is_found_across_phases_and_noise(void **state)
{
    (void)state;
    assert_at_least(share_won((struct program){1.08, 0.05, 7, 0}), 0.95);
    assert_at_least(share_won((struct program){1.2, 0.15, 3, 0}), 0.95);
}

static void a_loss_is_not_kept(void **state)
{
    (void)state;
    assert_at_most(share_won((struct program){0.97, 0.1, 7, 0}), 0.02);
}

static void a_phase_that_only_one_arm_sees_favours_neither(void **state)
{
    (void)state;
    assert_at_most(share_won((struct program){0.97, 0.03, 9, 2}), 0.02);
}

static void the_gain_is_estimated_closely(void **state)
{
    (void)state;
    for (unsigned history = 0; history < HISTORIES; history++) {
        double gain;
        try((struct program){1.3, 0.05, 7, 0}, &gain);
        assert_at_most(fabs(gain - 1.3), 0.08);
    }
}

static void without_calls_there_is_no_win(void **state)
{
    (void)state;
    static struct slice slices[MOST_SLICES];
    double gain;
    for (size_t i = 0; i < MOST_SLICES; i++)
        slices[i] = (struct slice){.is_unit = i % 2, .ns = 2e6};
    assert_int_equal(progress_verdict(slices, MOST_SLICES, true, &gain), TRIAL_LOST);
    assert_at_most(gain, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SEEDED(a_gain_is_found_across_phases_and_noise),
        SEEDED(a_loss_is_not_kept),
        SEEDED(a_phase_that_only_one_arm_sees_favours_neither),
        SEEDED(the_gain_is_estimated_closely),
        SEEDED(without_calls_there_is_no_win),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
