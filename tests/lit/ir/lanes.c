// Nests in lanes compute the bits that they did, at every size, and where their arrays overlap.
// RUN: %cc -O2 -ffp-contract=off -fno-vectorize -fno-slp-vectorize -fno-unroll-loops -DKERNELS -S -emit-llvm %s -o %t.ll
// RUN: %transform %t.ll lanes whole > %t.lanes.ll && FileCheck %s < %t.lanes.ll
// RUN: %cc -O0 -ffp-contract=off -w %s %t.lanes.ll -o %t -lm && %t
// RUN: %transform %t.ll jam whole > %t.jam.ll && FileCheck %s --check-prefix=JAM < %t.jam.ll
// RUN: %cc -O0 -ffp-contract=off -w %s %t.jam.ll -o %t -lm && %t
// RUN: %transform %t.ll no-lanes whole > %t.plain.ll && FileCheck %s --check-prefix=PLAIN < %t.plain.ll
// RUN: %cc -O0 -ffp-contract=off -w %s %t.plain.ll -o %t -lm && %t
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { MOST = 50, WIDTH = 64, SIZE = 2 * WIDTH * WIDTH };

#ifdef KERNELS
#define KERNEL(name) void name(double *out, const double *in, long n, long m)
#else
#define KERNEL(name)                                 \
    void name(double *, const double *, long, long); \
    static void plain_##name(double *out, const double *in, long n, long m)
#endif

// CHECK: ; interchange, depth 1: {{[0-9]+}} iterations run as lanes
KERNEL(interchange)
{
    for (long column = 0; column < n; column++) {
        double sum = 0;
        for (long row = 0; row < m; row++)
            sum += in[row * WIDTH + column];
        out[column] = sum;
    }
}

// CHECK: ; rows, depth 1: {{[0-9]+}} iterations
// JAM: ; rows, depth 1: {{[0-9]+}} iterations are jammed
KERNEL(rows)
{
    for (long row = 0; row < n; row++) {
        double sum = 0;
        for (long column = 0; column < m; column++)
            sum = sum * 0.5 + in[row * WIDTH + column];
        out[row] = sum;
    }
}

// CHECK: ; rows_in_place, depth 1: {{[0-9]+}} iterations run as lanes
KERNEL(rows_in_place)
{
    for (long row = 0; row < n; row++) {
        unsigned x = row, *samples = (unsigned *)(out + row * WIDTH);
        for (long k = 0; k < m; k++)
            samples[k] = x = x * x / 4 + samples[k] / 4;
    }
}

// CHECK: ; triples, depth 1: {{[0-9]+}} iterations run as lanes
KERNEL(triples)
{
    const float *from = (const float *)in;
    for (long i = 0; i < n; i++) {
        float x = from[3 * i], y = from[3 * i + 1], z = from[3 * i + 2], *to = (float *)out + 3 * i;
        for (long k = 0; k < m; k++)
            x = x * 0.5F + y, y = y * 0.25F + z;
        to[0] = x, to[1] = y, to[2] = z;
    }
}

// CHECK: ; whole_sum, depth 1: {{[0-9]+}} iterations run as lanes
KERNEL(whole_sum)
{
    unsigned sum = m;
    for (long row = 0; row < n; row++) {
        double x = 0;
        sum += row * row;
        for (long k = 0; k < m; k++)
            x = x * 0.5 + in[k * WIDTH + row];
        sum += (int)(x * 1000);
    }
    *out = sum;
}

// CHECK: ; selection, depth 1: {{.*}} those that take a branch end in order
KERNEL(selection)
{
    long count = 0;
    for (long i = 0; i < 20 * n; i++)
        if (in[i] * in[i] / 3 > (double)m / 160)
            out[count++] = in[i] / 7;
    out[SIZE - 1] = (double)count;
}

// CHECK: ; lookup_selection, depth 1: {{.*}} those that take a branch end in order
KERNEL(lookup_selection)
{
    int count = m % 3;
    for (long i = 0; i < 20 * n; i++)
        if (in[(long)(in[i] * 999)] / 3 / (in[i] + 1) > (double)m / 200)
            out[count++] = in[i] / 7;
    out[SIZE - 1] = count;
}

// CHECK: ; cutoff, depth 1: {{.*}} those that take a branch end in order
KERNEL(cutoff)
{
    double energy = 0;
    for (long i = 0; i < 20 * n; i++) {
        double square = in[2 * i] * in[2 * i] + in[2 * i + 1] * in[2 * i + 1];
        if (m % 7 && square < (double)m / 40) {
            double force = 1 / (square + 1) / (square + 2);
            energy += force * square;
            out[i] -= force;
        }
    }
    out[SIZE - 1] = energy;
}

// Ties go to the first, and a NaN never wins.
// CHECK: ; peak, depth 1: {{[0-9]+}} iterations run as lanes
KERNEL(peak)
{
    double most = m % 9 ? -1 : NAN;
    long place = -1;
    for (long i = 0; i < 30 * n; i++) {
        double height = (double)(int)((double)m / (in[i] + 1) / (in[i] + 2) / (in[i] + 0.5)) /
                        (double)(int)(in[i + 2000] * 20);
        place = height > most ? i : place;
        most = height > most ? height : most;
    }
    out[0] = most, out[1] = (double)place;
}

// CHECK: ; tile, depth 1: {{[0-9]+}} iterations are jammed into a tile
// CHECK: ; tile, depth 2: {{[0-9]+}} iterations run as lanes
KERNEL(tile)
{
    for (long i = 0; i < m; i++)
        for (long j = 0; j < n; j++) {
            double sum = 0;
            for (long k = 0; k < m; k++)
                sum += in[i * WIDTH + k] * in[k * WIDTH + j];
            out[i * WIDTH + j] = sum;
        }
}

// CHECK: ; triangle, depth 1: {{[0-9]+}} iterations
KERNEL(triangle)
{
    for (long i = 0; i < n; i++) {
        double sum = (double)m;
        for (long k = 0; k <= i; k++)
            sum = sum * 0.25 + in[k * WIDTH + i];
        out[i] = sum;
    }
}

// CHECK: ; columns, depth 1: {{[0-9]+}} iterations run as lanes
KERNEL(columns)
{
    for (long column = 1; column < n; column++) {
        double dot = in[0];
        for (long row = 0; row < m; row++)
            dot += out[row * WIDTH] * out[row * WIDTH + column];
        for (long row = 0; row < m; row++)
            out[row * WIDTH + column] -= dot * out[row * WIDTH];
    }
}

// CHECK: ; own_trips, depth 1: {{[0-9]+}} iterations run as lanes{{.*}}under masks
KERNEL(own_trips)
{
    for (long i = 0; i < n; i++) {
        double x = in[i];
        long steps = 0;
        while (steps < m && x < 3) {
            x = x * x + 0.3;
            steps++;
        }
        out[i] = x + (double)steps;
    }
}

// CHECK: ; scratch, depth 1: {{[0-9]+}} iterations run as lanes{{.*}}each with its own scratch
KERNEL(scratch)
{
    for (long i = 0; i < n; i++) {
        double saved[WIDTH], x = 1;
        for (long k = 0; k < m; k++)
            saved[k] = x = in[k * WIDTH + i] / (2 + x * x);
        for (long k = m; k-- > 0;)
            x = saved[k] - x * saved[k];
        out[i] = x;
    }
}

// CHECK: ; side_exit, depth 1: {{[0-9]+}} iterations run as lanes
KERNEL(side_exit)
{
    for (long i = 0; i < n; i++) {
        double sum = 0;
        for (long k = 0; k < m; k++)
            sum += sqrt(in[i] + in[k] - 0.02);
        out[i] = isnan(sum) ? -1 : sum;
    }
}

// CHECK: ; ordered_end, depth 1: {{[0-9]+}} iterations run as lanes{{.*}}the end of each runs in order
KERNEL(ordered_end)
{
    double total = 0;
    for (long i = 0; i < n; i++) {
        double x = 0;
        for (long k = 0; k < m; k++)
            x = x * 0.5 + in[k * WIDTH + i];
        total = total * 0.9 + x;
    }
    *out = total;
}

// CHECK: ; row_pointers, depth 1: {{[0-9]+}} iterations run as lanes
KERNEL(row_pointers)
{
    static const double *volatile rows[MOST];
    const double *copies[MOST];
    for (long k = 0; k < m; k++) {
        rows[k] = in + k * 7 % MOST * WIDTH;
        copies[k] = rows[k];
    }
    for (long j = 0; j < n; j++) {
        out[j] = 0;
        for (long k = 0; k < m; k++)
            out[j] += in[k] * copies[k][j];
    }
}

// CHECK: ; library_call, depth 1: {{[0-9]+}} iterations run as lanes
KERNEL(library_call)
{
    for (long i = 0; i < n; i++) {
        double rate = acos(in[i] * 1.01), x = 1;
        for (long k = 0; k < m; k++)
            x = x * 0.5 + (isnan(rate) ? 0 : rate) * in[k];
        out[i] = x;
    }
}

// CHECK: ; phases, depth 1: {{[0-9]+}} iterations
KERNEL(phases)
{
    for (long i = 0, at = 0, phase = 0; at < n; i++) {
        double sum = 0;
        for (long k = 0; k < m; k++)
            sum = sum * 0.5 + in[at + k];
        out[i] = sum;
        phase += 2;
        at += phase >= 3;
        phase -= phase >= 3 ? 3 : 0;
    }
}

// CHECK: ; search, depth 1: {{[0-9]+}} iterations
KERNEL(search)
{
    for (long row = 0; row < 2 * MOST + n; row++) {
        double sum = 0;
        for (long k = 0; k < m; k++)
            sum = sum * 0.5 + in[row * WIDTH + k];
        if (sum <= 0)
            break;
        out[row] = sum;
    }
}

// CHECK: ; sentinel, depth 1: {{[0-9]+}} iterations
KERNEL(sentinel)
{
    for (long row = 0; row < 2 * MOST + n; row++) {
        if (in[row * WIDTH] <= 0)
            break;
        double sum = (double)n;
        for (long k = 0; k < m; k++)
            sum = sum * 0.5 + in[row * WIDTH + k];
        out[row] = sum;
    }
}

typedef double pair __attribute__((vector_size(16), aligned(8)));

// CHECK: ; short_vectors, depth 1: {{[0-9]+}} iterations
KERNEL(short_vectors)
{
    for (long i = 0; i < n; i++) {
        pair sum = {in[i], 1};
        for (long k = 0; k < m; k++)
            sum = sum * 0.5 + *(const pair *)&in[2 * k];
        out[i] = sum[0] - sum[1];
    }
}

// Its lanes never pass their check.
// CHECK: ; dependent, depth 1: {{[0-9]+}} iterations run as lanes
KERNEL(dependent)
{
    for (long i = 1; i < n; i++)
        for (long k = 1; k < m; k++)
            out[k * WIDTH + i] = out[(k - 1) * WIDTH + i] * 0.5 + out[(k + 1) * WIDTH + i - 1] * in[k];
}

// PLAIN: ; strided, depth 2: its strided values are copied side by side
KERNEL(strided)
{
    for (long row = 0; row < n; row++)
        for (long k = 0; k < m; k++)
            out[row * WIDTH + k] += in[k * 5] * (double)row;
}

// Rows are loaded and stored in pieces, which shuffles transpose.
// CHECK-LABEL: define {{.*}} @rows(
// CHECK: load <2 x double>
// CHECK-LABEL: define {{.*}} @rows_in_place(
// CHECK: store <4 x i32>
// CHECK-LABEL: define {{.*}} @tile(

// PLAIN: ; updates, depth 1: {{[0-9]}} iterations are jammed, to update each element once
KERNEL(updates)
{
    double sums[3][20] = {{(double)(m + n)}};
    for (long k = 0; k < 43; k++)
#pragma nounroll
        for (long row = 0; row < 3; row++)
            for (long i = 0; i < 20; i++)
                sums[row][i] = sums[row][i] * 0.5 + in[k + row] * in[k * WIDTH + i];
    for (long i = 0; i < 60; i++)
        out[i] = sums[i % 3][i / 3];
}

// Here two rows update the same elements.
// PLAIN-NOT: ; overlapping_updates, {{.*}} update each element once
KERNEL(overlapping_updates)
{
    double sums[40] = {(double)(m + n)};
    for (long k = 0; k < 43; k++)
#pragma nounroll
        for (long row = 0; row < 3; row++)
            for (long i = 0; i < 20; i++)
                sums[row * 10 + i] = sums[row * 10 + i] * 0.5 + in[k + row] * in[k * WIDTH + i];
    for (long i = 0; i < 40; i++)
        out[i] = sums[i * 7 % 40];
}

// PLAIN: ; weighted_updates, depth 1: {{[0-9]}} iterations are jammed, to update each element once
KERNEL(weighted_updates)
{
    double sums[WIDTH] = {0};
    for (long k = 0; k < 23; k++) {
        double weight = log(in[k] - (double)m / 500);
        for (long i = 0; i < WIDTH; i++)
            sums[i] += weight * in[k * WIDTH + i];
    }
    for (long i = 0; i < n; i++)
        out[i] = sums[i];
}

#ifndef KERNELS
char words[1 << 12] __asm__("autojit.words.now");

typedef void kernel(double *, const double *, long, long);

static int differs(const char *name, kernel *plain, kernel *changed)
{
    static double expected[2 * SIZE], actual[2 * SIZE];
    for (unsigned round = 0; round < 8 * MOST; round++) {
        long n = round % MOST, m = random() % MOST, apart = round % 3 ? SIZE : random() % (2 * WIDTH);
        long in = round % 2 ? apart : 0, out = apart - in;
        for (size_t i = 0; i < 2 * SIZE; i++)
            expected[i] = actual[i] = (double)(random() % 1000) / 997;
        for (long k = 0; k < WIDTH; k++)
            expected[in + n * WIDTH + k] = actual[in + n * WIDTH + k] = 0;
        errno = 0;
        plain(expected + out, expected + in, n, m);
        int error = errno;
        errno = 0;
        changed(actual + out, actual + in, n, m);
        for (size_t i = 0; i < 2 * SIZE; i++)
            if ((expected[i] != actual[i] && !(isnan(expected[i]) && isnan(actual[i]))) || error != errno)
                return printf("%s differs at %zu for n=%ld m=%ld apart=%ld\n", name, i, n, m, apart);
    }
    return 0;
}

// The rows end with a blank one, at an inaccessible page and before the loop's bound.
static int overruns(kernel *changed)
{
    static double out[SIZE];
    size_t size = sizeof(double) * WIDTH * WIDTH;
    double *table = mmap(NULL, 4 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(table, size, PROT_READ | PROT_WRITE);
    for (long i = 0; i < WIDTH * (WIDTH - 1); i++)
        table[i] = 1;
    for (long rows = 1; rows < WIDTH; rows++) {
        out[rows - 1] = out[rows] = 0;
        changed(out, table + (WIDTH - 1 - rows) * WIDTH, 0, WIDTH);
        if (out[rows - 1] == 0 || out[rows] != 0)
            return puts("a search ended in the wrong row");
    }
    return 0;
}

#define DIFFERS(name) differs(#name, plain_##name, name)

int main(void)
{
    return DIFFERS(interchange) || DIFFERS(rows) || DIFFERS(rows_in_place) || DIFFERS(tile) ||
           DIFFERS(triangle) || DIFFERS(columns) || DIFFERS(own_trips) || DIFFERS(scratch) ||
           DIFFERS(side_exit) || DIFFERS(ordered_end) || DIFFERS(row_pointers) || DIFFERS(library_call) ||
           DIFFERS(phases) || DIFFERS(short_vectors) || DIFFERS(search) || DIFFERS(sentinel) ||
           overruns(search) || overruns(sentinel) || DIFFERS(dependent) || DIFFERS(strided) ||
           DIFFERS(triples) || DIFFERS(whole_sum) || DIFFERS(selection) || DIFFERS(lookup_selection) ||
           DIFFERS(cutoff) || DIFFERS(peak) || DIFFERS(weighted_updates) || DIFFERS(updates) ||
           DIFFERS(overlapping_updates);
}
#endif
