/* Constants with no symbol, each used where its address shows. */
#include <stdio.h>
#include <string.h>

#define HOT __attribute__((noinline))

HOT const char *hot_literal(void)
{
    return "sentinel";
}

HOT const char *hot_inside(void)
{
    return &"abcdefgh"[3];
}

int *const holes[] = {NULL, NULL};

HOT const char *hot_empty(double x, const void **other)
{
    *other = holes;
    return x * 1.5 > 2 ? "" : "some";
}

HOT const char *hot_names(int kind)
{
    switch (kind) {
    case 3:
        return "three";
    case 4:
        return "four";
    case 5:
        return "five";
    case 6:
        return "six";
    case 7:
        return "sentinel";
    }
    return NULL;
}

HOT int hot_numbers(int kind)
{
    switch (kind) {
    case 1:
        return 1017;
    case 2:
        return 4;
    case 3:
        return 999;
    case 4:
        return -5;
    }
    return 0;
}

HOT void hot_initialize(char *text)
{
    strcpy(text, "only ever copied, by moves");
}

static const struct command {
    const char *name;
    size_t (*run)(const char *);
    long double weight;
} commands[] = {{"length", strlen, 1.5L}, {"none", NULL, 2.5L}};

HOT const struct command *hot_command(int index, const char **first)
{
    *first = commands[0].name;
    return &commands[index];
}

static volatile int zero;
static const char anchor[] = "anchor";

static void show(const char *text)
{
    printf("%s at %td\n", text, text - anchor);
}

int main(void)
{
    char text[32];
    const char *first;
    const void *other;
    show(hot_literal());
    show(hot_inside());
    show(hot_empty(zero, &other));
    show(hot_empty(zero + 5, &other));
    for (int kind = zero + 3; kind < 8; kind++)
        show(hot_names(kind));
    hot_initialize(text);
    printf("%d %s\n", hot_numbers(zero + 3), text);
    const struct command *command = hot_command(zero, &first);
    show(first);
    printf("%zu %d\n", command->run("four"), command == commands && other == holes);
}
