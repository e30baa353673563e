#include "specializer/cache/cache_key.h"

#include "common/base/files.h"
#include "common/base/options.h"
#include "lifter/binary/marks.h"
#include "patcher/app.h"
#include "targets/x86_64/levels.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_COMMAND_SIZE = 16 << 20 };

static void add_text(struct store_key *key, const char *text)
{
    *key = store_hash(*key, text, strlen(text));
}

static void add_number(struct store_key *key, uint64_t number)
{
    *key = store_hash(*key, &number, sizeof number);
}

/* The build-id is among the notes, and this program is linked at a fixed address. */
static void add_own_build(struct store_key *key)
{
    const Elf64_Phdr *segments = (const Elf64_Phdr *)getauxval(AT_PHDR);
    for (size_t i = 0; i < getauxval(AT_PHNUM); i++)
        if (segments[i].p_type == PT_NOTE)
            *key = store_hash(*key, (const void *)segments[i].p_vaddr, segments[i].p_memsz);
}

/* An option counts unless it is known not to, so a run that skips rehearsals or trials, or spoils its clones,
   has entries of its own. */
static void add_options(struct store_key *key)
{
    struct options shaping = options;
    shaping.max_cache_mb = shaping.hot_percent = 0;
    shaping.perf_map = shaping.share = false;
    shaping.jitdump = NULL;
#define SCALAR(name, ...) add_number(key, shaping.name);
#define PATH(name, ...) add_text(key, shaping.name ? shaping.name : "");
    OPTIONS(SCALAR, SCALAR, SCALAR, PATH)
#undef SCALAR
#undef PATH
}

static void add_rules(struct store_key *key)
{
    size_t count;
    const struct hot_rule *rules = config_hot_rules(&count);
    add_number(key, count);
    for (size_t i = 0; i < count; i++) {
        add_text(key, rules[i].pattern);
        add_number(key, rules[i].arguments.count);
        FOR_LIST (argument, rules[i].arguments)
            add_text(key, *argument);
    }
    for (size_t i = 0; config_never_rule(i); i++)
        add_text(key, config_never_rule(i));
}

/* A mark may lie in a binary that no clone refers to. The sum is the same in any order of loading. */
static void add_marks(struct store_key *key)
{
    uint64_t sum = 0;
    const struct marks *marks = marks_add(NULL);
    FOR_LIST (mark, marks->list) {
        struct store_key one = {(*mark)->kind, 0};
        add_text(&one, (*mark)->first.name ? (*mark)->first.name : "");
        add_text(&one, (*mark)->second.name ? (*mark)->second.name : "");
        add_text(&one, (*mark)->text ? (*mark)->text : "");
        sum += one.low;
    }
    add_number(key, sum);
}

/* Programs that share a library use it with values of their own. This only keeps them apart: whether a clone
   fits is up to its bindings. */
static void add_program(struct store_key *key)
{
    int program = app_open(APP_PROGRAM);
    struct stat status = {0};
    (void)fstat(program, &status);
    add_number(key, status.st_size);
    add_number(key, status.st_mtim.tv_sec);
    add_number(key, status.st_mtim.tv_nsec);
    close(program);
}

struct store_key key_of_setting(void)
{
    struct store_key key = {0};
    add_own_build(&key);
    add_text(&key, clone_target()->cpu);
    add_text(&key, clone_target()->tune);
    add_text(&key, clone_target()->features);
    add_options(&key);
    add_rules(&key);
    add_marks(&key);
    add_program(&key);
    return key;
}

struct store_key key_of_command(void)
{
    int command = app_open(APP_COMMAND_LINE);
    char *words = NULL;
    size_t size = 0;
    (void)file_read(command, MAX_COMMAND_SIZE, &words, &size);
    struct store_key key = store_hash((struct store_key){0}, words, size);
    free(words);
    close(command);
    return key;
}
