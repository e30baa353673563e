#include "common/base/config.h"
#include "common/base/demangle.h"
#include "common/base/options.h"
#include "tests/unit/scratch.h"

#define APPLY "_ZN6solver5applyILi3EEEvPdi"  /* void solver::apply<3>(double*, int) */
#define STEP "_ZNK6solver4GridIdE4stepEi"    /* solver::Grid<double>::step(int) const */
#define INDEX "_ZN6solver4GridIdEixEm"       /* solver::Grid<double>::operator[](unsigned long) */
#define MAKE "_Z4makeIiEN6solver4GridIT_EEv" /* solver::Grid<int> make<int>() */
#define LABEL "_Z5labelB5cxx11RA3_A4_i"      /* label[abi:cxx11](int (&) [3][4]) */
#define HIDDEN "_ZN12_GLOBAL__N_16hiddenEv"  /* (anonymous namespace)::hidden() */
#define LAMBDA "_ZZ4mainENKUliE_clEi"        /* main::{lambda(int)#1}::operator()(int) const */
#define TURN "_Z4turniRK2on"                 /* turn(int, on const&) */
#define PRINT "_ZlsRSoRK3Vec"                /* operator<<(std::ostream&, Vec const&) */
#define COMMA "_ZN3VeccmEi"                  /* Vec::operator,(int) */
#define NEW "_ZN3VecnaEm"                    /* Vec::operator new[](unsigned long) */
static const char *const symbols[] = {APPLY, STEP,  INDEX, MAKE, LABEL,        HIDDEN,      LAMBDA,
                                      TURN,  PRINT, COMMA, NEW,  "mass_apply", "aes_round", "on"};

static bool load(const char *text)
{
    scratch_write("a.ini", text);
    return config_load("a.ini", NULL);
}

static void load_rule(const char *key, const char *value)
{
    char *text = format("[functions]\n%s = %s\n", key, value);
    assert_true(load(text));
    free(text);
}

static void reads_a_file_however_it_was_typed(void **state)
{
    (void)state;
    static const char *const files[] = {
        "[functions]\nhot = mass_apply on dofs, 2 ; at once\nnever = aes_*\n[options]\nonly-listed = true\n",
        "\xef\xbb\xbf[functions]\r\nhot=mass_apply on dofs,2\r\nnever=aes_*\r\n[options]\r\nonly-listed=1",
        " [ FUNCTIONS ] # x\n\tHot = mass_apply\tON dofs 2 # x\n  NEVER : aes_*\n\n [Options]\n  Only_Listed "
        "= Yes",
        "[functions]\nhot =\u00a0mass_apply\u00a0on dofs, 2\nnever = aes_*\u00a0\n[options]\nonly-listed=1",
        "[functions]\rhot = \"mass_apply\" on dofs , 2\r;\rnever = 'aes_*'\r[options]\ronly-listed = "
        "\"on\"\r",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_true(load(files[i]));
        const struct hot_rule *rule = config_hot("mass_apply");
        assert_non_null(rule);
        assert_int_equal(rule->line, 2);
        assert_int_equal(rule->arguments.count, 2);
        assert_string_equal(rule->arguments.items[0], "dofs");
        assert_string_equal(rule->arguments.items[1], "2");
        assert_true(options.only_listed && config_never("aes_round"));
        assert_false(config_never("mass_apply") || config_hot("aes_round"));
    }
}

static void patterns_match_just_what_they_name(void **state)
{
    (void)state;
    static const struct {
        const char *pattern, *matches;
    } cases[] = {
        {"solver::*", APPLY STEP INDEX},
        {"solver::apply", APPLY},
        {"solver::apply<3>", APPLY},
        {"solver::apply<?>(double*, int)", APPLY},
        {"solver::apply<4>", ""},
        {"apply", ""},
        {"*apply", APPLY "mass_apply"},
        {"solver::Grid::step", STEP},
        {"solver::Grid<*>::operator[]", INDEX},
        {"_ZN6solver*", APPLY INDEX},
        {STEP, STEP},
        {"make", MAKE},
        {"label", LABEL},
        {"label[abi:cxx11](* [3][4])", LABEL},
        {"hidden", HIDDEN},
        {"main::{lambda(int)#1}::operator()", LAMBDA},
        {"operator<<", PRINT},
        {"*ostream*", PRINT},
        {"Vec::operator,", COMMA},
        {"Vec::operator new[]", NEW},
        {"[am][ae]s*", "mass_applyaes_round"},
        {"mass\\*", ""},
        {"Mass_apply", ""},
        {"on on on", "on"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        load_rule("hot", cases[i].pattern);
        char matches[512] = "", *end = matches;
        for (size_t j = 0; j < COUNT_OF(symbols); j++)
            end = stpcpy(end, config_hot(symbols[j]) ? symbols[j] : "");
        assert_string_equal(matches, cases[i].matches);
    }
    load_rule("never", "mass_apply");
    assert_true(config_never("mass_apply.llvm.123"));
    load_rule("never", APPLY);
    assert_true(config_never(APPLY ".specialized.1"));
    load_rule("never", "a;b#c");
    assert_true(config_never("a;b#c"));
}

static void expect_pasted_name_matches(const char *symbol)
{
    char *name = demangle(symbol), *value = format("%s on 1 ; pasted", name);
    load_rule("hot", value);
    assert_non_null(config_hot(symbol));
    assert_int_equal(config_hot(symbol)->arguments.count, 1);
    load_rule("never", name);
    assert_true(config_never(symbol));
    free(value);
    free(name);
}

static void a_pasted_name_matches_at_any_length(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        expect_pasted_name_matches(symbols[i]);
    expect_pasted_name_matches(APPLY ".cold");
    char symbol[1024] = "_Z1f";
    memset(symbol + strlen(symbol), 'y', 1000); /* 20 kB of "unsigned long long, " */
    expect_pasted_name_matches(symbol);
}

/* A symbol, its name, and another pattern that matches it. */
static void expect_names(const char *const names[3])
{
    char *name = demangle(names[0]);
    assert_string_equal(name, names[1]);
    free(name);
    expect_pasted_name_matches(names[0]);
    load_rule("hot", names[2]);
    assert_non_null(config_hot(names[0]));
    assert_null(config_hot("_QMotherPderive"));
}

static void fortran_names_are_the_source_s_in_any_case(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"_QMspectralPderive", "spectral::derive", "Spectral::DERIVE"},
        {"_QMspectralSsubPpriv", "spectral::sub::priv", "SPECTRAL::*"},
        {"_QMspectralFderivePinner", "spectral::derive::inner", "*::Inner"},
        {"_QMspectralPderive..omp_par.2", "spectral::derive..omp_par.2", "spectral::derive"},
        {"_QMchemistryEspecies", "chemistry::species", "_QMchemistryEspecies"},
        {"_QMchemistryECrates", "chemistry::rates", "_QMchem*"},
        {"_QFB1Ez", "main::z", "main::Z"},
        {"_QFPstep", "main::step", "MAIN::step"},
        {"_QQmain", "main", "Main"},
        {"_QQclX2878", "_QQclX2878", "_QQclX2878"},
        {"_QMmEXdtXt", "_QMmEXdtXt", "_QMmEXdtXt"},
        {"dgemm_", "dgemm", "DGEMM"},
        {"dgemm_..omp_par", "dgemm..omp_par", "dgemm"},
    };
    demangle_note_fortran("dgemm_");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_names(cases[i]);
    load_rule("hot", "crc32_combine");
    assert_null(config_hot("crc32_combine_"));
}

static void a_target_region_has_its_function_s_name(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"__omp_offloading_fe00_a74246_apply_l2_l6", "apply_l2 [target region at line 6]", "apply_l2"},
        {"__omp_offloading_fe00_a74246__ZN6solver4stepEi_l15_debug__.omp_outlined",
         "solver::step(int) [target region at line 15] [clone .omp_outlined]", "solver::step"},
        {"__omp_offloading_l1", "__omp_offloading_l1", "__omp*"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_names(cases[i]);
}

static void a_mistake_gets_one_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"\n[function]\n\nhot = f", "2: unknown section 'function'; did you mean 'functions'?"},
        {"[functions]\r\nhto = f\r\nnevr = g", "2: unknown key 'hto'; did you mean 'hot'?"},
        {"[options]\nonly-lsited = 1", "2: unknown option 'only-lsited'; did you mean 'only-listed'?"},
        {"[options]\ntrial = flase", "2: trial takes false|true, not 'flase'; did you mean 'false'?"},
        {"[options]\nlevel = basline",
         "2: level takes host|baseline|v2|v3|v4, not 'basline'; did you mean 'baseline'?"},
        {"[options]\nhot-percent = 101", "2: hot-percent takes a whole number from 1 to 100, not '101'"},
        {"[options]\nhot-percent = 1,5", "2: hot-percent takes a whole number from 1 to 100, not '1,5'"},
        {"[options]\neager", "2: eager needs a value: eager=false|true"},
        {"[options]\nhot = f", "2: 'hot' belongs under [functions]"},
        {"[functions]\neager = 1", "2: 'eager' belongs under [options]"},
        {"hot = f", "1: 'hot' belongs under [functions]"},
        {"[functions]\nf", "2: '=' is missing in 'f'; write 'hot = NAME' or 'never = NAME'"},
        {"[functions]\nhot = ; none", "2: a function's name is missing after '='"},
        {"[functions]\nhot = \"f ; g\"",
         "2: the quote before 'f' is not closed ahead of the line's end or its comment"},
        {"[functions]\nhot = f on", "2: 'on' needs arguments, by name or by position from 1"},
        {"[functions]\nhot = f on 0", "2: '0' is neither an argument's name nor a position from 1"},
        {"[functions]\nhot = f on m->n", "2: 'm->n' is neither an argument's name nor a position from 1"},
        {"[functions]\nhot = f onn a, b", "2: unexpected 'onn' after a function's name; did you mean 'on'?"},
        {"[functions]\nnever = f, g*", "2: 'f, g*' lists several functions; give each a line of its own"},
        {"[functions]\nnever = f on a", "2: 'never' takes no arguments; did you mean 'hot'?"},
        {"[functions\nhot = f", "1: a section's line is [functions] or [options], not '[functions'"},
        {"[options] a=1", "1: a section's line is [functions] or [options], not '[options] a=1'"},
        {"[functions]\n\x1b = f", "2: unknown key '\\x1b'; did you mean 'hot'?"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(load(cases[i][0]));
        char *line = format("autojit: a.ini:%s\n", cases[i][1]);
        assert_string_equal(scratch_stderr(), line);
        free(line);
    }
    assert_false(config_load("none.ini", NULL));
    assert_string_equal(scratch_stderr(),
                        "autojit: none.ini: cannot read the config file: No such file or directory\n");
    assert_false(config_load("/dev/zero", NULL));
    assert_string_equal(scratch_stderr(), "autojit: /dev/zero: a config file holds at most 16 MB\n");
    scratch_write("a.ini", "\xff\xfe[");
    assert_int_equal(truncate("a.ini", 4), 0);
    assert_false(config_load("a.ini", NULL));
    assert_string_equal(scratch_stderr(),
                        "autojit: a.ini:1: the file is UTF-16 or not text; save it as UTF-8\n");
}

static void the_environment_overrides_the_file(void **state)
{
    (void)state;
    scratch_write("a.ini", "[options]\nmax-cases = 7\nmax-probes = 3\ndump = a b\n");
    assert_true(config_load("a.ini", " MAX_CASES = 9,,counters=OFF, trial=no,"));
    assert_int_equal(options.max_cases, 9);
    assert_int_equal(options.max_probes, 3);
    assert_int_equal(options.counters, COUNTERS_OFF);
    assert_string_equal(options.dump, "a b");
    assert_false(options.trial);
    assert_false(config_load(NULL, "trial=1,egaer=1"));
    assert_string_equal(scratch_stderr(),
                        "autojit: AUTOJIT_OPTIONS: unknown option 'egaer'; did you mean 'eager'?\n");
}

static void every_option_takes_its_default_and_forgives_a_typo(void **state)
{
    (void)state;
    srand(5);
    for (const struct option_row *row = option_rows; row < option_rows + option_count; row++) {
        char *key = option_key(row), *value = option_default(row), *hint = format("did you mean '%s'?", key);
        options_reset();
        struct options defaults = options;
        assert_null(option_set(key, row->kind == OPTION_PATH ? "" : value));
        assert_memory_equal(&options, &defaults, sizeof defaults);
        key[rand() % strlen(key)] = '%';
        char *mistake = option_set(key, value);
        assert_non_null(strstr(mistake, hint));
        free(mistake), free(hint), free(value), free(key);
    }
}

static void random_text_loads_or_gets_one_line(void **state)
{
    (void)state;
    static const char *const pieces[] = {"[functions]\n",
                                         "[options]\n",
                                         "\nhot = ",
                                         "\nnever=",
                                         " on ",
                                         "\n",
                                         "\r",
                                         "[",
                                         "]",
                                         "*",
                                         "\\",
                                         "(",
                                         ")",
                                         "<",
                                         ">",
                                         ",",
                                         " ",
                                         ";",
                                         "\"",
                                         "1",
                                         "f",
                                         "operator",
                                         "::",
                                         "=",
                                         "\xff",
                                         "level"};
    srand(1);
    for (int round = 0; round < 3000; round++) {
        char text[512] = "[functions]\nhot=", *end = text + strlen(text);
        for (int i = rand() % 12; i > 0; i--)
            end = stpcpy(end, pieces[rand() % COUNT_OF(pieces)]);
        bool loaded = load(text);
        config_hot(symbols[rand() % COUNT_OF(symbols)]);
        const char *said = scratch_stderr();
        assert_int_equal(strcspn(said, "\r\n") + !loaded, loaded ? 0 : strlen(said));
    }
}

static void a_hot_name_that_matches_nothing_is_reported(void **state)
{
    (void)state;
    assert_true(load("[functions]\nhot = f on 1\nhot = f*\nhot = g"));
    assert_int_equal(config_hot("f")->line, 2);
    config_warn_unmatched();
    assert_string_equal(scratch_stderr(), "autojit: a.ini:4: 'g' matches no function with embedded IR; "
                                          "`autojit inspect` lists them\n");
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, scratch_enter, scratch_leave)
    const struct CMUnitTest tests[] = {
        TEST(reads_a_file_however_it_was_typed),
        TEST(patterns_match_just_what_they_name),
        TEST(a_pasted_name_matches_at_any_length),
        TEST(fortran_names_are_the_source_s_in_any_case),
        TEST(a_target_region_has_its_function_s_name),
        TEST(a_mistake_gets_one_line),
        TEST(the_environment_overrides_the_file),
        TEST(every_option_takes_its_default_and_forgives_a_typo),
        TEST(random_text_loads_or_gets_one_line),
        TEST(a_hot_name_that_matches_nothing_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
