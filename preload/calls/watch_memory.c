/* Changes to the address space, which may map memory twice, replace or patch code, or want the place of a
 * stub.
 */
#include "preload/calls/life.h"
#include "preload/calls/watch.h"
#include "preload/keeper/code.h"
#include "preload/keeper/keeper.h"
#include "preload/process/aliases.h"
#include "preload/process/process.h"
#include "preload/process/texts.h"

#include <sys/mman.h>
#include <sys/shm.h>

enum { FAILED = -1 };

/* Empty if the kernel will refuse the address or size. */
static struct range pages(uint64_t start, uint64_t size)
{
    uint64_t end = start + align_up(size, PAGE);
    return start % PAGE || end < start || end >> 56 ? (struct range){0} : (struct range){start, end};
}

/* Clones contain copies of the code as it was built, and patches must not get mixed up with another tool's.
   So all are taken back before the call. A later compiler finds out whether the code is still the same. */
static long make_way(struct call *call, struct range touched, struct range claimed)
{
    if (!(touched.start < touched.end && texts_touch(touched)) && !code_has_stubs_in(claimed))
        return call_make(call);
    bool paused = life_pause();
    keeper_withdraw(claimed);
    long result = call_make(call);
    if (paused)
        life_resume();
    return result;
}

long watch_mmap(struct call *call)
{
    const long *a = call->arguments;
    struct range wanted = a[0] ? pages(a[0], a[1]) : (struct range){0};
    long start = make_way(call, a[3] & MAP_FIXED ? wanted : (struct range){0}, wanted);
    if (start != FAILED)
        aliases_mapped(pages(start, a[1]), a[2], a[3], (int)a[4], a[5]);
    return start;
}

long watch_munmap(struct call *call)
{
    struct range range = pages(call->arguments[0], call->arguments[1]);
    aliases_unmap(range);
    return make_way(call, range, range);
}

long watch_mremap(struct call *call)
{
    const long *a = call->arguments;
    struct range old = pages(a[0], a[1]),
                 wanted = a[3] & MREMAP_FIXED ? pages(a[4], a[2]) : (struct range){0};
    struct file_view view = aliases_view_at(a[0]);
    long start = make_way(call, old.end && texts_touch(old) ? old : wanted, wanted);
    if (start != FAILED) /* with an old size of 0, too, the old mapping stays */
        aliases_moved(view, a[3] & MREMAP_DONTUNMAP ? (struct range){0} : old, pages(start, a[2]));
    return start;
}

long watch_mprotect(struct call *call)
{
    struct range range = pages(call->arguments[0], call->arguments[1]);
    long result = make_way(call, range, (struct range){0});
    if ((int)result == 0)
        aliases_protected(range, call->arguments[2] & PROT_WRITE);
    return result;
}

long watch_remap_file_pages(struct call *call)
{
    long result = call_make(call);
    if ((int)result == 0)
        aliases_assume();
    return result;
}

long watch_shmat(struct call *call)
{
    long start = call_make(call);
    if (start != FAILED)
        aliases_attached(start, (int)call->arguments[0], !(call->arguments[2] & SHM_RDONLY));
    return start;
}

long watch_shmdt(struct call *call)
{
    aliases_detach(call->arguments[0]);
    return call_make(call);
}

/* The kernel wants a free page above the heap. */
static long move_break(struct call *call, bool is_relative)
{
    if (process.silent || !process.facts.heap_end) /* no compiler has placed a stub yet */
        return call_make(call);
    uint64_t old = SYS(brk, 0), wanted = call->arguments[0] + (is_relative ? old : 0);
    return make_way(call, (struct range){0}, (struct range){old, align_up(wanted, PAGE) + PAGE});
}

long watch_brk(struct call *call)
{
    return move_break(call, false);
}

long watch_sbrk(struct call *call)
{
    return move_break(call, true);
}
