// Inline statics, template statics, vtables and type_info objects exist once per program.
// A clone that emits its own copies reruns initializers and fails dynamic_cast and typeid.
// expect: specialized
#include "case.h"
#include <typeinfo>

struct Shape {
    virtual u64 sides() const
    {
        return 0;
    }
};
struct Triangle final : Shape {
    u64 sides() const override
    {
        return 3;
    }
};
struct Square : Shape {
    u64 sides() const override
    {
        return 4;
    }
};

template <class T> struct Tally {
    static inline u64 count;
};

inline u64 &serial()
{
    static u64 value = puts("serial initialized") >= 0;
    return value;
}

NOINLINE u64 classify(const Shape *shape)
{
    return (dynamic_cast<const Triangle *>(shape) ? 10 : 0) + (typeid(*shape) == typeid(Square));
}

extern "C" HOT u64 hot_shapes(u64 x, unsigned rounds, const Shape *shape, const std::type_info **type)
{
    Triangle fresh; // Stores the vtable address as the clone sees it.
    *type = &typeid(Triangle);
    Tally<Triangle>::count += classify(&fresh);
    return mix(x, rounds) + shape->sides() + classify(shape) + serial()++;
}

int main()
{
    Triangle triangle;
    Square square;
    const std::type_info *type = nullptr;
    u64 x = 1;
    REPEAT (WARM)
        x = hot_shapes(x, ROUNDS, &triangle, &type);
    show("triangle", x);
    REPEAT (TAIL)
        x = hot_shapes(x, ROUNDS, &square, &type);
    show("square", x);
    printf("serial %lu, tally %lu, same type_info %d\n", serial(), Tally<Triangle>::count,
           type == &typeid(Triangle));
    return 0;
}
