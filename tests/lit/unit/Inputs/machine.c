// An interpreter that is called once, under a setjmp of its own. -DTHREADED selects computed gotos, and -DLARGE
// makes its loop too large for an ordinary site. Calls and returns go round a second loop, as Lua's do.
#include "await.h"

#include <pthread.h>
#include <setjmp.h>

#define FILLERS(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11)
#define OPERATIONS(X) X(SET) X(ADD) X(MIX) X(COUNT) X(CALL) X(RETURN) X(CHECK) X(NEST) X(FAIL) X(SHOW) X(HALT)
enum {
#define X(name) name##_,
    OPERATIONS(X)
#undef X
        FILLER
};

struct frame {
    const int *code, *next;
    u64 scale;
};

HOT u64 hot_stir(u64 x, u64 scale)
{
    for (int i = 0; i < 3; i++)
        x = x & 4 ? x * scale + 1 : x ^ x >> 7;
    return x;
}

#ifdef LARGE
#define TEN(work) work work work work work work work work work work
#define PADDING TEN(TEN(x = hot_stir(x, x) + sink; sink = x >> 3;))
#else
#define PADDING
#endif
static volatile u64 sink;

static const int leaf[] = {MIX_, ADD_, 5, RETURN_}, nested[] = {MIX_, NEST_, HALT_};

HOT u64 hot_run(const int *code, u64 x, int depth)
{
    jmp_buf failure;
    struct frame frames[4] = {{code, code, 3}}, *frame = frames;
    long count = 0;
    u64 first = 0;
    if (!depth && setjmp(failure))
        return 99;
#ifdef THREADED
#define X(name) &&do_##name,
    static const void *const labels[] = {OPERATIONS(X) FILLERS(X)};
#undef X
#define NEXT goto *labels[*next++]
#define CASE(name, number) do_##name
#else
#define NEXT continue
#define CASE(name, number) case number
#endif
enter:;
    const int *start = frame->code, *next = frame->next;
    u64 scale = frame->scale;
    for (;;) {
#ifdef THREADED
        NEXT;
#else
        switch (*next++)
#endif
        {
            CASE(SET, SET_) : x = 1, count = *next++;
            NEXT;
            CASE(ADD, ADD_) : x += *next++;
            NEXT;
            CASE(MIX, MIX_) : x = hot_stir(x, scale);
            NEXT;
            CASE(COUNT, COUNT_) : next = --count ? start + *next : next + 1;
            NEXT;
            CASE(CALL, CALL_) : frame->next = next;
            *++frame = (struct frame){leaf, leaf, scale + 2};
            goto enter;
            CASE(RETURN, RETURN_) : frame--;
            goto enter;
            CASE(CHECK, CHECK_) : first = first ?: x;
            CHECK(x == first);
            next = awaits_unit() ? start : next;
            NEXT;
            CASE(NEST, NEST_) : x += depth < 3000 ? hot_run(nested, x, depth + 1) : 0;
            NEXT;
            CASE(FAIL, FAIL_) : longjmp(failure, 1);
            CASE(SHOW, SHOW_) : show("x", x);
            NEXT;
            CASE(HALT, HALT_) : return x;
#define X(number)                                                     \
    CASE(number, FILLER + number) : x = x * (2 * number + 3) + scale; \
    PADDING NEXT;
            FILLERS(X)
#undef X
        }
    }
}

static void *nest(void *unused)
{
    show("deep", hot_run(nested, 7, 1));
    return unused;
}

int main(void)
{
    // All that follows CHECK runs only once the unit is live.
    static const int program[] = {SET_,  20000,  ADD_,       3,     CALL_, MIX_,  COUNT_, 2,    CHECK_,
                                  SHOW_, FILLER, FILLER + 7, CALL_, SHOW_, NEST_, SHOW_,  FAIL_};
    show("result", hot_run(OPAQUE(&program[0]), 0, 0));

#ifdef NEW_PHASE
    static const int later[] = {SET_,   20000, FILLER + 1, FILLER + 2, MIX_,  FILLER + 3, COUNT_, 2,
                                CHECK_, SHOW_, ADD_,       9,          CALL_, FILLER + 4, HALT_};
    unit_clones_outdated = count_unit_clones();
    show("later", hot_run(OPAQUE(&later[0]), 0, 0));
#endif

    // This stack is too small for the unit's frames on top of the interpreter's own.
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 3000 * 900);
    pthread_create(&thread, &small, nest, NULL);
    pthread_join(thread, NULL);
}
