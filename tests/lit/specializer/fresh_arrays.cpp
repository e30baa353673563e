// A nest's gate asks about arrays that come from calls which may throw.
// RUN: %cxx %packed -g %s -o %t && %kept --function hot_scale --guard 'width == 9' -- %t
#include "Inputs/drive.h"

#include <vector>

static std::vector<double> cells(4000, 0.25);

HOT u64 hot_scale(const double *const *in, int count, int width)
{
    std::vector<double> first(8), out(count * width);
    const double *from = *in;
    double *to = out.data();
    static double *volatile escaped[2];
    escaped[0] = first.data(), escaped[1] = to;
    from = in[1] ? in[1] : *in;
    for (int i = 0; i < count; i++)
        for (int k = 0; k < width; k++)
            to[i * width + k] += from[i + k] * k;
    return (u64)(out[count] * 1000);
}

int main()
{
    const double *in[] = {cells.data(), nullptr};
    UNTIL_GUARD("hot_scale", "width == 9", hot_scale(in, (int)OPAQUE(2000), (int)OPAQUE(9)));
    show("other", hot_scale(in, (int)OPAQUE(100), (int)OPAQUE(7)));
}
