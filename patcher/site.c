#include "patcher/site.h"

#include "common/base/options.h"
#include "patcher/request.h"
#include "patcher/space.h"
#include "patcher/turn.h"
#include "targets/entry_patch.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* A thunk within this distance reaches whatever a binary of up to that size refers to. */
enum { THUNK_REACH = 1 << 30, ATTEMPTS = 4, MAX_FUNCTION_SIZE = 16 << 20 };

static int survey(struct space *space)
{
    static uint64_t addresses[MAX_STUB_PAGES];
    struct rlimit stack = {RLIM_INFINITY, RLIM_INFINITY};
    prlimit(app_facts()->pid, RLIMIT_STACK, NULL, &stack);
    space->stack_limit = stack.rlim_cur;
    space->heap_end = app_facts()->heap_end;
    space->stub_pages.count = 0;
    int count = ASK(stub_pages, .answer = addresses, .capacity = sizeof addresses);
    for (int i = 0; i < count; i++) {
        struct stub_page page = {.address = addresses[i]};
        if (app_read(page.address, page.bytes, PAGE) == 0)
            LIST_ADD(space->stub_pages, page);
    }
    return count < 0 ? count : app_maps(&space->maps);
}

static void space_free(struct space *space)
{
    maps_free(&space->maps);
    free(space->stub_pages.items);
}

static int place(uint64_t address, const struct code *code)
{
    return address ? ASK(place_stub, .arguments = {address}, .payload = code->bytes, .size = code->size)
                   : -ENXIO;
}

/* A place for code that has to reach `near`, or 0. */
static uint64_t find_near(struct space *space, size_t size, uint64_t near)
{
    struct range window = {near > THUNK_REACH ? near - THUNK_REACH : 0, near + THUNK_REACH};
    return survey(space) < 0 ? 0 : space_find(space, window, size, near, STUB_STAYS).address;
}

/* -ENXIO if no candidate's jump lands on free memory. */
static int install(struct space *space, const struct function_code *function,
                   const struct candidates *candidates, uint64_t slot, struct site_plan *plan)
{
    const struct candidate *best = NULL;
    struct spot best_spot = {0, UINT_MAX};
    for (const struct candidate *each = candidates->list; each < candidates->list + candidates->count;
         each++) {
        struct spot spot = space_find(space, each->window, entry_patch_stub(each, slot).size,
                                      function->address, STUB_YIELDS);
        spot.cost += each->cost;
        if (spot.address && spot.cost < best_spot.cost) {
            best = each;
            best_spot = spot;
        }
    }
    if (!best)
        return -ENXIO;
    struct code stub = entry_patch_stub(best, slot), thunk;
    int result = place(best_spot.address, &stub);
    if (result < 0)
        return result;
    entry_patch_plan(function, best, best_spot.address, plan);
    entry_patch_thunk(function, best, function->address, &thunk);
    plan->original = find_near(space, thunk.size, function->address);
    return entry_patch_thunk(function, best, plan->original, &thunk) ? place(plan->original, &thunk) : -ENXIO;
}

static bool refuse_errno(struct refusal *why, int result)
{
    if (result == -ETXTBSY)
        return refuse(why, REASON_CODE_CHANGED, "%s", "");
    if (result == -EXDEV)
        return refuse(why, REASON_NO_SITE, "it was moved to pages that cannot be split, as of hugetlbfs");
    if (result == -EBUSY)
        return refuse(why, REASON_BREAKPOINT, "debug is off");
    if (result == -ENXIO)
        return refuse(why, REASON_NO_SITE, "no jump from its prologue lands on free memory");
    return refuse(why, result == -ESTALE ? REASON_REPLACED : REASON_NO_PATCHING, "%s", strerror(-result));
}

/* Fills in all of a site that is open, and all but `original` of the one that would be opened next. */
static int find(struct site *site, uint64_t key, struct site_facts *facts)
{
    if (app_code_is_changed())
        return -ETXTBSY;
    int index = ASK(find_site, .arguments = {key}, .answer = facts, .capacity = sizeof *facts);
    if (index >= 0)
        *site = (struct site){.key = key, .index = index, .arrivals = facts->arrivals};
    if (index >= 0 && facts->open) {
        site->original = facts->original;
        site->settled = facts->settled;
    }
    return index;
}

static int open_planned(const struct site *site, uint64_t unload_count, const struct site_plan *plan,
                        const int *fd)
{
    return ASK(open_site, .arguments = {site->index, unload_count}, .payload = plan, .size = sizeof *plan,
               .sent_fd = fd);
}

/* Reads the function from its file, and checks that the application runs just that. A clone would pass by a
 * debugger's breakpoints, so they are let through only if the debugger is told of clones. */
static int read_function(const struct mapping *mapping, struct range function, int fd, uint8_t *bytes)
{
    if (!mapping || !mapping->executable || mapping->writable || mapping->shared)
        return -EACCES;
    if (mapping->is_foreign)
        return -EXDEV;
    size_t size = function.end - function.start;
    uint8_t *live = allocate(size, 1);
    off_t offset = (off_t)(mapping->offset + function.start - mapping->range.start);
    int result =
        pread(fd, bytes, size, offset) == (ssize_t)size ? app_read(function.start, live, size) : -ESTALE;
    for (size_t i = 0; result == 0 && i < size; i++)
        if (live[i] != bytes[i] && !(live[i] == TARGET_BREAKPOINT && options.debug))
            result = live[i] == TARGET_BREAKPOINT ? -EBUSY : -ESTALE;
    free(live);
    return result;
}

static void drop_breakpoints(const struct function_code *function, struct candidates *candidates)
{
    size_t kept = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        const struct candidate *each = &candidates->list[i];
        uint8_t live[MAX_PATCH_SIZE];
        size_t size = each->prefixes + JUMP_SIZE;
        if (app_read(function->address + each->offset, live, size) == 0 &&
            memcmp(live, function->bytes + each->offset, size) == 0)
            candidates->list[kept++] = *each;
    }
    candidates->count = kept;
}

/* Gives 1 if the planner has refused. */
static int try_entry(struct site *site, struct space *space, struct range range, int fd, uint8_t *bytes,
                     struct refusal *why)
{
    struct site_facts facts;
    int result = find(site, range.start, &facts);
    if (result < 0 || facts.open)
        return result < 0 ? result : 0;
    uint64_t unload_count = last_unload_count();
    if ((result = survey(space)) < 0)
        return result;
    const struct mapping *mapping = maps_find(&space->maps, range.start);
    if ((result = read_function(mapping, range, fd, bytes)) < 0)
        return result;
    uint64_t file_bias = mapping->offset - mapping->range.start;
    struct function_code function = {range.start, bytes, range.end - range.start};
    struct candidates candidates;
    if (!entry_patch_candidates(&function, &candidates, why))
        return 1;
    if (options.debug)
        drop_breakpoints(&function, &candidates);
    struct site_plan plan = {.key = range.start};
    if ((result = install(space, &function, &candidates, facts.slot, &plan)) < 0)
        return result;
    plan.page_offset = plan.address / PAGE * PAGE + file_bias;
    site->original = plan.original;
    return open_planned(site, unload_count, &plan, &fd);
}

/* The application may map or unload something between a survey and the request that rests on it. */
static bool worth_retrying(int result)
{
    return result == -EEXIST || result == -ESTALE;
}

bool site_open_entry(struct site *site, struct range function, int fd, struct refusal *why)
{
    if (function.end - function.start > MAX_FUNCTION_SIZE)
        return refuse(why, REASON_TOO_LARGE, "over %d MB of machine code", MAX_FUNCTION_SIZE >> 20);
    int result = turn_take();
    if (result < 0)
        return refuse_errno(why, result);
    struct space space = {0};
    uint8_t *bytes = allocate(function.end - function.start, 1);
    result = -EEXIST;
    for (int i = 0; i < ATTEMPTS && worth_retrying(result); i++)
        result = try_entry(site, &space, function, fd, bytes, why);
    turn_give();
    free(bytes);
    space_free(&space);
    if (result)
        *site = (struct site){0};
    return result < 0 ? refuse_errno(why, result) : result == 0;
}

bool site_open_loop(struct site *site, uint64_t slot, struct refusal *why)
{
    struct site_facts facts;
    int result = turn_take();
    if (result < 0)
        return refuse_errno(why, result);
    result = -ESTALE;
    for (int i = 0; i < ATTEMPTS && worth_retrying(result); i++) {
        result = find(site, slot, &facts);
        if (result >= 0 && !facts.open)
            result = open_planned(site, last_unload_count(), &(struct site_plan){.key = slot}, NULL);
    }
    turn_give();
    if (result < 0)
        *site = (struct site){0};
    return result >= 0 || refuse_errno(why, result);
}

static int aim(const struct site *site, uint64_t target, bool settle)
{
    return site->key ? ASK(aim_site, .arguments = {site->index, target, settle}) : -EBADF;
}

int site_divert(struct site *site, uint64_t target)
{
    return aim(site, target, false);
}

int site_settle(struct site *site, uint64_t target)
{
    int result = aim(site, target, true);
    /* Even where the bytes cannot be put back, the slot leads to the original. */
    if (result == 0 || !target)
        site->settled = target;
    return result;
}

int site_count(struct site *site)
{
    if (site->key && !site->counting_stub) {
        int result = turn_take();
        if (result < 0)
            return result;
        struct space space = {0};
        struct code counter = entry_patch_counter(site->arrivals, site->original);
        uint64_t address = find_near(&space, counter.size, site->key);
        space_free(&space);
        result = place(address, &counter);
        turn_give();
        if (result < 0)
            return result;
        site->counting_stub = address;
    }
    int result = site->key ? app_write(site->arrivals, &(uint64_t){0}, sizeof(uint64_t)) : 0;
    return result < 0 ? result : site_divert(site, site->counting_stub);
}

uint64_t site_arrivals(const struct site *site)
{
    uint64_t count = 0;
    return app_read(site->arrivals, &count, sizeof count) == 0 ? count : 0;
}
