// An array library adds a broadcast operand: a lambda captures the shape and strides, and a std::function
// runs it in chunks. argv: rows columns channels steps
#include "../workloads/workload.h"
#include <algorithm>
#include <functional>
#include <vector>

KERNEL void for_chunks(unsigned count, const std::function<void(unsigned, unsigned)> &body)
{
    for (unsigned begin = 0; begin < count; begin += 1000)
        body(begin, std::min(count, begin + 1000));
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    std::vector<unsigned> shape;
    for (int axis = 1; axis < argc - 1; axis++)
        shape.push_back(arg(argv, axis));
    const std::vector<unsigned> strides = {shape[2], 0, 1};
    std::vector<float> total(shape[0] * shape[1] * shape[2]), operand(shape[0] * shape[2]);
    uint64_t seed = 1;
    const auto add = [shape, strides, out = total.data(), in = operand.data()](unsigned begin, unsigned end) {
#ifdef HAND
        const unsigned shape[] = {ARG1, ARG2, ARG3}, strides[] = {ARG3, 0, 1};
#endif
        for (unsigned element = begin; element < end; element++) {
            unsigned rest = element, offset = 0;
            for (size_t axis = std::size(shape); axis-- > 0; rest /= shape[axis])
                offset += rest % shape[axis] * strides[axis];
            out[element] += in[offset];
        }
    };
    const std::function<void(unsigned, unsigned)> body = add;
    for (long step = arg(argv, 4); step > 0; step--) {
        operand[step % operand.size()] = next_random(&seed) % 100 / 8.0f;
        for_chunks(total.size(), body);
    }
    print_checksum(total.data(), total.size() * sizeof total[0]);
}
