/* A query engine's expression interpreter; the program is an array that never changes. argv: seed passes */
#include "workload.h"

enum { ROWS = 2048, COLUMNS = 4, LENGTH = 12 };
enum opcode { COLUMN, CONSTANT, ADD, MULTIPLY, LESS, AND, XOR };

struct instruction {
    enum opcode op;
    int operand;
};

#define QUERY(seed)               \
    {{COLUMN, (seed) % 4},        \
     {CONSTANT, (seed) + 2},      \
     {MULTIPLY, 0},               \
     {COLUMN, 2},                 \
     {(seed) % 2 ? ADD : XOR, 0}, \
     {CONSTANT, 900 * (seed)},    \
     {LESS, 0},                   \
     {CONSTANT, 100},             \
     {COLUMN, 3},                 \
     {LESS, 0},                   \
     {AND, 0}}

KERNEL int64_t evaluate(const struct instruction *program, int length, const int32_t *row)
{
#ifdef HAND
    static const struct instruction fixed[LENGTH] = QUERY(ARG1);
    program = fixed, length = LENGTH - 1;
#endif
    int64_t stack[LENGTH];
    int top = 0;
#ifdef HAND
#pragma clang loop unroll(full)
#endif
    for (int pc = 0; pc < length; pc++)
        switch (program[pc].op) {
        case COLUMN:
            stack[top++] = row[program[pc].operand];
            break;
        case CONSTANT:
            stack[top++] = program[pc].operand;
            break;
        case ADD:
            top--, stack[top - 1] += stack[top];
            break;
        case MULTIPLY:
            top--, stack[top - 1] *= stack[top];
            break;
        case LESS:
            top--, stack[top - 1] = stack[top - 1] < stack[top];
            break;
        case AND:
            top--, stack[top - 1] &= stack[top];
            break;
        case XOR:
            top--, stack[top - 1] ^= stack[top];
            break;
        }
    return stack[0];
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int seed = arg(argv, 1);
    struct instruction program[LENGTH] = QUERY(seed);
    static int32_t table[ROWS][COLUMNS];
    uint64_t state = 1, matches = 0;
    for (size_t r = 0; r < ROWS; r++)
        for (size_t c = 0; c < COLUMNS; c++)
            table[r][c] = next_random(&state) % 1000;
    for (long pass = arg(argv, 2); pass > 0; pass--) {
        for (size_t r = 0; r < ROWS; r++)
            matches += evaluate(program, LENGTH - 1, table[r]);
        table[pass % ROWS][3] = matches % 1000;
    }
    print_checksum(&matches, sizeof matches);
}
