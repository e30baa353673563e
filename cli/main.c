#include "cli/commands.h"
#include "specializer/supervisor.h"

#include <string.h>

#pragma weak supervise
#pragma weak inspect_command
#pragma weak cflags_command

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "";
    if (strcmp(name, "serve") == 0)
        return supervise();
    if (strcmp(name, "inspect") == 0)
        return inspect_command(argc - 1, argv + 1);
    if (strcmp(name, "cflags") == 0)
        return cflags_command(argc - 1, argv + 1);
    return EXIT_USAGE;
}
