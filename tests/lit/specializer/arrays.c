// Constant arrays, disjoint pointers and properties of values, each taken for granted and then broken.
// With more cases allowed, most of a cycle of 37 or 40 values may rightly get a case each instead of a property.
// DEFINE: %{few-cases} = %same --options trial=false,tune=false,max-cases=4
// RUN: %cc %stock -g %s -o %t -pthread && %{few-cases} -- %t
// RUN: %cc %packed -g %s -o %t -pthread && %{few-cases} -- %t
#include "Inputs/drive.h"
#include <pthread.h>

enum { ADD, MULTIPLY, ROTATE, FLIP, CELLS = 2048 };
static int program[] = {ADD, ROTATE, MULTIPLY, FLIP}, elsewhere;
static unsigned cells[2 * CELLS];

HOT u64 hot_interpret(const int *code, int length, int *poke, u64 when)
{
    u64 x = 1;
    for (u64 i = 0; i < 1000; i++) {
        if (i == when)
            *poke = ADD;
        for (int at = 0; at < length; at++)
            switch (code[at]) {
            case ADD:
                x += i;
                break;
            case MULTIPLY:
                x *= 77;
                break;
            case ROTATE:
                x = x << 9 | x >> 55;
                break;
            case FLIP:
                x = ~x;
                break;
            }
    }
    return x;
}

HOT void hot_smooth(unsigned *to, const unsigned *from, int width, int count)
{
    for (int i = 0; i < count; i++)
        for (int k = 0; k < width; k++)
            to[i] += from[i + k] * (k + 3);
}

HOT u64 hot_ring(u64 size)
{
    u64 x = 1;
    REPEAT (500)
        x = stir(x, size);
    return x;
}

HOT u64 hot_rows(const unsigned *from, int width, int rows)
{
    unsigned sum = 0;
    for (int row = 0; row < rows; row++)
        for (int i = 0; i < width; i++)
            sum += from[row + i] ^ row;
    return sum;
}

static u64 drive_smooth(long to, long from, int count)
{
    u64 sum = 0;
    REPEAT (2 * CELLS)
        cells[i] = i;
    REPEAT (8)
        hot_smooth(cells + to, cells + from, OPAQUE(5), count);
    REPEAT (2 * CELLS)
        sum = sum * 31 + cells[i];
    return sum;
}

static u64 drive_rings(void)
{
    u64 sum = 0;
    REPEAT (40)
        sum += hot_ring(OPAQUE(2UL << i));
    return sum;
}

static u64 drive_rows(void)
{
    u64 sum = 0;
    REPEAT (37)
        sum += hot_rows(cells, OPAQUE(4 + 4 * (i * 11 % 37)), OPAQUE(1000 / (1 + i * 11 % 37)));
    return sum;
}

static void *reprogram(void *unused)
{
    program[3] = MULTIPLY;
    return unused;
}

int main(void)
{
    u64 never = 1000;
    pthread_t thread;
    UNTIL_GUARD("hot_interpret", "code[...] == {0, ", hot_interpret(program, OPAQUE(4), &elsewhere, never++));
    show("during", hot_interpret(program, OPAQUE(4), &program[1], 500));
    show("between", hot_interpret(program, OPAQUE(4), &elsewhere, never));
    program[1] = ROTATE;
    show("shorter", hot_interpret(program, OPAQUE(3), &elsewhere, never));
    CHECK(pthread_create(&thread, NULL, reprogram, NULL) == 0 && pthread_join(thread, NULL) == 0);
    show("thread", hot_interpret(program, OPAQUE(4), &elsewhere, never));

    UNTIL_GUARD("hot_smooth", "width == 5", drive_smooth(0, CELLS, 2000 - OPAQUE(0)));
    for (long near = 0; near < 12; near++)
        for (long distance = near; distance < CELLS; distance += 1996)
            show("overlap", drive_smooth(distance, 0, 2000) + 3 * drive_smooth(0, distance, 2000));
    hot_smooth(NULL, NULL, OPAQUE(5), OPAQUE(0));

    UNTIL_GUARD("hot_ring", "size is a power of two", drive_rings());
    for (u64 size = 1; size < 10; size++)
        show("ring", hot_ring(size) + hot_ring(size << 60));

    UNTIL_GUARD("hot_rows", "width % 4 == 0", drive_rows());
    for (int width = -4; width < 10; width++)
        show("rows", hot_rows(cells, width, OPAQUE(50)));
}
