/* A stack machine with computed gotos runs one short program on each value. argv: factor batches */
#include "../workloads/workload.h"

enum { HALT, ADD, MULTIPLY, SHIFT, COPY, XOR, PUSH };
enum { VALUES = 1024 };

KERNEL uint32_t run(const uint8_t *code, uint32_t x)
{
#ifdef HAND
    x = (x + 3) * ARG1;
    x = (x ^ x >> 7) * 9 + 11;
    return x ^ x >> 3;
#else
    static const void *const labels[] = {&&halt, &&add, &&multiply, &&shift, &&copy, &&exclude, &&push};
    uint32_t stack[16], *top = stack;
    *top = x;
    goto *labels[*code++];
add:
    top--, top[0] += top[1];
    goto *labels[*code++];
multiply:
    top--, top[0] *= top[1];
    goto *labels[*code++];
shift:
    top--, top[0] >>= top[1];
    goto *labels[*code++];
copy:
    top++, top[0] = top[-1];
    goto *labels[*code++];
exclude:
    top--, top[0] ^= top[1];
    goto *labels[*code++];
push:
    *++top = *code++;
    goto *labels[*code++];
halt:
    return *top;
#endif
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const uint8_t code[] = {PUSH,  3,   ADD,   PUSH, arg(argv, 1), MULTIPLY, COPY, PUSH, 7,
                            SHIFT, XOR, PUSH,  9,    MULTIPLY,     PUSH,     11,   ADD,  COPY,
                            PUSH,  3,   SHIFT, XOR,  HALT};
    static uint32_t values[VALUES];
    for (long batch = arg(argv, 2); batch > 0; batch--)
        for (int i = 0; i < VALUES; i++)
            values[i] = run(code, values[i] + i);
    print_checksum(values, sizeof values);
}
