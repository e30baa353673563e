// A subreaper counts its descendants: a hot child that exits, and one that becomes a daemon.
// Helpers that are orphaned on the way come to it as children that it never had.
// expect: stands down
#include "case.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void)
{
    CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    REPEAT (2) {
        fflush(stdout);
        if (fork() == 0) {
            u64 x = work(1, TAIL / (1 + i));
            if (i)
                CHECK(daemon(1, 1) == 0);
            show("x", work(x, TAIL / 2));
            return 0;
        }
        int children = 0, statuses = 0;
        for (int status; wait(&status) > 0; children++)
            statuses |= status;
        printf("%d children, %x\n", children, statuses);
    }
}
