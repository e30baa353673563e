// Each kind of value in memory gets a guard that reads as source, and then changes: between calls, from another
// thread, and in the middle of a call, through an alias or while the call waits for a thread.
// RUN: %cxx %stock -g %s -o %t -pthread && %kept -- %t
// RUN: %cxx %packed -g -DWAITS %s -o %t -pthread && %kept -- %t
#include "Inputs/drive.h"
#include <thread>
#include <vector>

enum { STEPS = 2000 };

u64 global_divisor = 7, decoy_divisor;

struct Global {
    u64 *place = &global_divisor;
    u64 step(u64 x) const
    {
        return stir(x, global_divisor);
    }
    void change()
    {
        ++*place;
    }
};

struct Field {
    u64 unused = 0, dims = 3;
    u64 step(u64 x) const
    {
        return stir(x, dims);
    }
    void change()
    {
        dims++;
    }
};

struct Nested {
    Field *inner = new Field;
    u64 step(u64 x) const
    {
        return stir(x, inner->dims);
    }
    void change()
    {
        inner->dims++;
    }
};

struct Vector {
    std::vector<long> items = std::vector<long>(11);
    u64 step(u64 x) const
    {
        return stir(x, items.size());
    }
    void change()
    {
        items.pop_back();
    }
};

static auto capture(u64 &divisor)
{
    return [&divisor](u64 x) { return stir(x, divisor); };
}

struct Lambda {
    u64 *captured = new u64(13);
    decltype(capture(*captured)) step = capture(*captured);
    void change()
    {
        ++*captured;
    }
};

NOINLINE static u64 by_five(u64 x)
{
    return stir(x, 5);
}
NOINLINE static u64 by_six(u64 x)
{
    return stir(x, 6);
}

struct Callback {
    u64 (*step)(u64) = by_five;
    void change()
    {
        step = step == by_five ? by_six : by_five;
    }
};

struct Shape {
    virtual u64 area(u64 x) const
    {
        return stir(x, 9);
    }
} plain;
struct Square : Shape {
    u64 area(u64 x) const override
    {
        return stir(x, 10);
    }
} square;

struct Virtual {
    const Shape *shape = &square;
    u64 step(u64 x) const
    {
        return shape->area(x);
    }
    void change()
    {
        shape = shape == &square ? &plain : &square;
    }
};

template <class Subject> NOINLINE void drive_change_from_thread(Subject *subject)
{
    std::thread([=] { subject->change(); }).join();
}

template <class Subject> HOT u64 hot(const Subject *m, Subject *alias, u64 when)
{
    u64 x = 1;
    for (u64 i = 0; i < STEPS; i++) {
        if (i == when)
#ifdef WAITS
            drive_change_from_thread(alias);
#else
            alias->change();
#endif
        x = m->step(x);
    }
    return x;
}

template <class Subject> NOINLINE void drive(const char *name, const char *guard, Subject decoy = {})
{
    static u64 never = STEPS;
    Subject subject;
    UNTIL_GUARD(name, guard, hot(&subject, &decoy, never++));
    show("elsewhere", hot(&subject, &decoy, OPAQUE(100)));
    show("during", hot(&subject, &subject, OPAQUE(100)));
    show("after", hot(&subject, &decoy, never));
    subject.change();
    show("between", hot(&subject, &decoy, never));
    drive_change_from_thread(&subject);
    show("thread", hot(&subject, &decoy, never));
}

int main()
{
    drive<Global>("hot<Global>", "global_divisor == 7", {&decoy_divisor});
    drive<Field>("hot<Field>", "m->dims == 3");
    drive<Nested>("hot<Nested>", "m->inner->dims == 3");
    drive<Vector>("hot<Vector>", "m->items");
    drive<Lambda>("hot<Lambda>", " == 13");
    drive<Callback>("hot<Callback>", "by_five");
    drive<Virtual>("hot<Virtual>", "Square::area");
}
