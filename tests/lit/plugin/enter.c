// A loop gives the same results whether it runs in its own frame, in the outlined function, or in turns.
// RUN: bash %S/Inputs/enter.sh %t %cc %s -g | FileCheck %s --implicit-check-not=entered
// RUN: bash %S/Inputs/enter.sh %t %cc %s -O3 -fstack-protector-strong | FileCheck %s
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

// As if in another file: neither inlined, nor known to be called from a loop.
#define APART __attribute__((noinline, used))

static volatile int fifty = 50;
_Thread_local unsigned calls;

APART static unsigned mix(unsigned value)
{
    calls++;
    return value * 2654435761u >> 7;
}

APART static void fill(unsigned *cells, int count, unsigned seed)
{
    while (count--)
        *cells++ = seed += 77;
}

// CHECK-DAG: entered exits.loop.1
// CHECK-DAG: entered exits.loop.2
APART static long exits(int rows, int columns, unsigned stop)
{
    long sum = 0;
    int row = 0, column = -1;
    for (; row < rows; row++)
        for (column = 0; column < columns; column++) {
            unsigned value = mix(row * columns + column);
            if (value % 997 == stop)
                return -sum;
            if (value % 1009 == stop)
                goto found;
            if (value % 31 == stop % 31)
                break;
            for (unsigned bits = value; bits; bits >>= 3)
                sum += mix(bits);
        }
    sum++;
found:
    return sum * 3 + row * 1000 + column;
}

typedef float quad __attribute__((vector_size(16)));

// CHECK-DAG: entered types.loop.1
APART static void types(int count, bool flip, signed char step, long double scale)
{
    long double wide = 1;
    unsigned __int128 huge = 3;
    quad lanes = {1, 2, 3, 4};
    short narrow = -5;
    bool odd = false;
    for (int i = 0; i < count; i++) {
        wide = wide * scale + mix(i);
        huge = huge * 1000003 + i;
        lanes = lanes * 0.5f + (float)i;
        narrow = (short)(narrow * step + (odd ? 1 : 7));
        odd = flip ? !odd : narrow & 1;
    }
    printf("%La %lx %a %d %d\n", wide, (unsigned long)(huge >> 64), lanes[2], narrow, odd);
}

// One object outlives the loop, one lives within an iteration, and one lives on after a break.
// CHECK-DAG: entered stack_objects.loop.1
APART static unsigned stack_objects(int count, unsigned stop)
{
    unsigned lasting[count], *volatile where = lasting, sum = 0;
    memset(lasting, 0, sizeof lasting);
    for (int i = 0; i < count; i++) {
        {
            unsigned brief[8];
            fill(brief, 8, i);
            sum += brief[mix(i) % 8];
        }
        unsigned leaving[8];
        fill(leaving, 8, sum);
        where[i] = leaving[3] + (where == lasting);
        if (leaving[i % 8] % 64 == stop) {
            printf("left with %u\n", leaving[mix(sum) % 8]);
            break;
        }
    }
    return sum + lasting[count / 2];
}

// CHECK-DAG: entered recurse.loop.1
APART static unsigned recurse(int depth, int width)
{
    unsigned sum = depth;
    for (int i = 0; depth && i < width; i++)
        sum = mix(sum + recurse(depth - 1, width - (i & 1)));
    return sum;
}

// CHECK-DAG: entered variadic.loop.1
APART static unsigned variadic(int count, ...)
{
    va_list list;
    va_start(list, count);
    unsigned sum = 0;
    while (count--)
        sum = mix(sum + va_arg(list, unsigned));
    va_end(list);
    return sum;
}

static jmp_buf escape;

// CHECK-DAG: entered jumps.loop.1
APART static void jumps(unsigned *progress, int count)
{
    for (int i = 0; i < count; i++)
        if ((*progress += mix(i + 1)) % 41 == 0)
            longjmp(escape, 1);
}

// Its own loop gets no site, since setjmp returns twice.
APART static void catches_jumps(void)
{
    static unsigned progress;
    for (volatile int round = 0; round < fifty; round++)
        if (!setjmp(escape))
            jumps(&progress, fifty);
    printf("%u\n", progress);
}

// Neither does a loop that grows its frame.
APART static unsigned grows(int count)
{
    unsigned sum = 0;
    for (int i = 1; i < count; i++) {
        unsigned cells[i];
        fill(cells, i, sum);
        sum += cells[i / 2];
    }
    return sum;
}

// CHECK-DAG: entered work.loop.1
APART static void *work(void *result)
{
    unsigned sum = *(unsigned *)result;
    for (int i = 0, count = fifty * 400; i < count; i++)
        sum = mix(sum + calls);
    *(unsigned *)result = sum;
    return NULL;
}

// CHECK-DAG: entered main.loop.1
int main(void)
{
    for (int stop = 0; stop < fifty; stop++)
        printf("%ld %u\n", exits(fifty, fifty - stop, stop), stack_objects(fifty, stop));
    types(fifty, fifty & 2, (signed char)-fifty, fifty / 64.0L);
    types(fifty, fifty & 1, (signed char)fifty, fifty / 32.0L);
    printf("%u %u %u\n", recurse(4, fifty / 8), variadic(fifty / 5 - 1, 1, 2, 3, 4, 5, 6, 7, 8, 9),
           grows(fifty));
    catches_jumps();
    pthread_t threads[4];
    unsigned results[4] = {1, 2, 3, 4};
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, work, &results[i]);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL), printf("%u\n", results[i]);
}
