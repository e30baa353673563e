/* Usage: report PATTERN gains|fails|hostile|empty|eventful|crowded
   Writes a report of made-up roots, and stands in for the application, the lifter and the counters. */
#include "specializer/report/report.h"
#include "common/base/config.h"
#include "patcher/app.h"
#include "specializer/verify/counters.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct app_facts facts;
static struct roots roots;

const struct app_facts *app_facts(void)
{
    return &facts;
}

const char *image_path(const struct image *image)
{
    return (const char *)image;
}

unsigned function_circumstances(const struct function *function)
{
    (void)function;
    return 0;
}

const char *counter_name(unsigned index)
{
    return (const char *[]){"cycles", "instructions", "branch_misses", "cache_misses"}[index];
}

const char *counters_status(void)
{
    return "Counted: cycles and instructions.";
}

static struct root *add(const char *name, enum root_state state, double cpu_ms, unsigned loop)
{
    struct function *function = allocate(1, sizeof *function);
    *function = (struct function){
        .image = (struct image *)"/opt/libfem.so", .name = name, .loop = loop, .line = 40 * loop};
    struct root *root = allocate(1, sizeof *root);
    LIST_ADD(roots.list, root);
    root->function = function;
    root->state = state;
    root->account.cpu_ns = cpu_ms * MS;
    return root;
}

static const struct clone kept = {
    .guards = "dofs == 3\nquads == 4\n\ndofs == 5\nquads == 6\n",
    .inlined = "_Z3dotPdi\nscale\n",
    .variant = "unrolled",
    .code = {4096, 6144},
    .counts_hits = true,
    .hits = 1000,
    .misses = 7,
    .compile_ns = 80 * MS,
    .live_at_ns = 150 * MS,
    .before = {800, {2400, 4800, -1, -1}},
    .after = {200, {600, 1800, -1, -1}},
    .rehearsals = 2,
    .fusions = 1,
};
static const struct clone withdrawn = {
    .guards = "n == 16",
    .live_at_ns = 300 * MS,
    .withdrawn_at_ns = 400 * MS,
    .before = {10, {-1, -1, -1, -1}},
    .after = {20, {-1, -1, -1, -1}},
    .cautious = true,
};

static void add_clone(struct root *root, const struct clone *clone)
{
    LIST_ADD(root->clones, memcpy(allocate(1, sizeof *clone), clone, sizeof *clone));
}

static void usual_scene(bool gains)
{
    struct root *root = add("_ZN6solver5applyILi3EEEvPdi", ROOT_REVERTED, 100, 0);
    refuse(&root->why, REASON_NOT_FASTER, "%s", "");
    add_clone(root, &withdrawn);
    root->account.gain = 0.5;
    root = add("mass_apply", gains ? ROOT_SPECIALIZED : ROOT_GENERIC, 600, 0);
    if (gains) {
        add_clone(root, &kept);
        root->account = (struct account){.cpu_ns = 600 * MS, .saved_ns = 1800 * MS, .gain = 4};
    }
    root = add("main", ROOT_SPECIALIZED, 200, 1);
    add_clone(root, &(struct clone){.cached = true, .live_at_ns = 2 * MS});
    snprintf(root->notes, sizeof root->notes, "a bold clone differed\n");
    refuse(&add("sum", ROOT_DECLINED, 50, 0)->why, REASON_FAST_MATH, "%s", "");
}

/* Its values and loops lie in the file kernel.c. */
static void eventful_scene(void)
{
    struct root *root = add("_ZN3fem8assembleISt6vectorISt4pairIidESaIS3_EELi3EEEvRKT_RS1_IdSaIdEEm",
                            ROOT_SPECIALIZED, 400, 2);
    root->account.gain = 1.8;
    snprintf(root->values, sizeof root->values,
             "1 1\tdofs\t3\t\tkernel.c\n1 0\tn\t1, 2, ...\tit takes too many values\tkernel.c\n"
             "0 1\targ4\t7\t\t\n");
    struct clone clone = kept;
    clone.withdrawn_at_ns = 295 * MS;
    add_clone(root, &clone);
    clone.live_at_ns = 500 * MS;
    clone.withdrawn_at_ns = 0;
    snprintf(clone.loops, sizeof clone.loops, "3 0\tscalar: it calls\tkernel.c\n9 1\tvectorized\tgone.h\n");
    add_clone(root, &clone);
    clone = (struct clone){.variant = "unroll-less", .live_at_ns = 600 * MS, .withdrawn_at_ns = 650 * MS};
    memcpy(clone.guards, kept.guards, sizeof clone.guards);
    add_clone(root, &clone);
    add_clone(add("careful", ROOT_SPECIALIZED, 200, 0), &(struct clone){.cautious = true, .rehearsals = 1});
    add_clone(root = add("tried", ROOT_SPECIALIZED, 150, 0), &(struct clone){.live_at_ns = 900 * MS});
    root->step = STEP_TRY;
    add("waiting", ROOT_GENERIC, 100, 0)->why.reason = REASON_NO_BUDGET;
    (root = add("listed", ROOT_GENERIC, 0, 0))->why.reason = REASON_NOT_CALLED;
    root->listed = true;
    for (int i = 0; i < 10; i++)
        add(format("lukewarm%d", i), ROOT_GENERIC, 9, 0)->why.reason = REASON_LUKEWARM;
}

static void crowded_scene(void)
{
    for (int i = 1; i <= 1000; i++) {
        struct root *root = add(format("_Z6kernelILi%dEEvPdi", i), ROOT_SPECIALIZED, 130.0 / i, 0);
        add_clone(root, &kept);
        root->account.gain = 4;
    }
}

static void hostile_scene(void)
{
    static const char *const names[] = {"<script>alert(1)</script>",
                                        "a\n[options]\neager = 1",
                                        "\x1b[2Jb",
                                        "c on 1 ; d",
                                        "e*",
                                        "f\xff",
                                        "\"g\"",
                                        " h ",
                                        "operator,[]\\ #",
                                        "größe"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct root *root = add(names[i], ROOT_SPECIALIZED, 1, 0);
        add_clone(root, &kept);
        snprintf(root->clones.items[0]->guards, GUARD_TEXT_SIZE, "%s", names[i]);
        snprintf(root->notes, sizeof root->notes, "%s", names[i]);
        snprintf(root->values, sizeof root->values, "1 0\t%s\t<script>\t\x1b\t<script>\x1b\n",
                 i == 1 ? "" : names[i]);
        memset(root->clones.items[0]->variant, '<', 64);
    }
}

int main(int argc, char **argv)
{
    facts = (struct app_facts){.pid = getpid(), .keeper_pid = getpid(), .start_ns = now_ns() - SECOND};
    struct findings findings = {
        &roots, {SECOND, 950 * MS, 30 * MS, 20 * MS, 1800 * MS, 5 * MS, 90 * MS, 0, 0, 0}, NULL};
    if (argc != 3 || !config_load(getenv("AUTOJIT_CONFIG"), NULL))
        return 2;
    if (strcmp(argv[2], "hostile") == 0)
        hostile_scene();
    else if (strcmp(argv[2], "eventful") == 0)
        eventful_scene();
    else if (strcmp(argv[2], "crowded") == 0)
        crowded_scene();
    else if (strcmp(argv[2], "empty") != 0)
        usual_scene(strcmp(argv[2], "gains") == 0);
    FOR_ROOTS (root, &roots)
        config_hot(root->function->name);
    return report_write(argv[1], &findings) | report_finish(argv[1], &findings) ? 1 : 0;
}
