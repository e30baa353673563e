#include "lifter/binary/libraries.h"

#include "targets/target.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t start_loader(const char *path, int output)
{
    pid_t child = fork();
    if (child)
        return child;
    dup2(output, STDOUT_FILENO);
    close(STDERR_FILENO);
    unsetenv("LD_PRELOAD");
    setenv("LD_TRACE_LOADED_OBJECTS", "1", true);
    char *real = realpath(path, NULL); /* as $ORIGIN would have it */
    if (real)
        execl(TARGET_LOADER, TARGET_LOADER, real, NULL);
    _exit(EXIT_FAILURE);
}

/* A line is `NAME => PATH (ADDRESS)`, `PATH (ADDRESS)` or `NAME => not found`. */
static void add_line(library_list *list, char *line)
{
    line += strspn(line, "\t");
    char *arrow = strstr(line, " => "), *path = arrow ? arrow + strlen(" => ") : line,
         *end = strrchr(path, '(');
    if (end && memchr(path, '/', end - path))
        LIST_ADD(*list, (struct library){format("%.*s", (int)(end - path - 1), path), true});
    else if (arrow)
        LIST_ADD(*list, (struct library){format("%.*s", (int)(arrow - line), line), false});
}

library_list libraries_list(const struct binary *binary, const char *path)
{
    library_list list = {0};
    int ends[2];
    /* The loader would run an audit library that the file names. */
    if (!binary_dynamic(binary, DT_NEEDED) || binary_dynamic(binary, DT_AUDIT) ||
        binary_dynamic(binary, DT_DEPAUDIT) || pipe2(ends, O_CLOEXEC))
        return list;
    pid_t child = start_loader(path, ends[1]);
    close(ends[1]);
    FILE *output = fdopen(ends[0], "r");
    char *line = NULL;
    for (size_t capacity = 0; output && getline(&line, &capacity, output) > 0;)
        add_line(&list, line);
    free(line);
    if (output)
        (void)fclose(output);
    if (child > 0)
        waitpid(child, NULL, 0);
    return list;
}
