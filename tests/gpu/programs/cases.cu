// The behaviours that a clone has to keep: `cases NAME`. Each runs long enough for its clone to go live.
#include "gpu.h"

#include <thread>
#include <unistd.h>

enum { COUNT = 1 << 22, BLOCK = 256, GRID = COUNT / BLOCK, ROUNDS = 900 };

// Each round feeds the next, so one wrong launch shows in the hash.
__device__ float smoothed(const float *in, int i, int count, int width)
{
    float sum = 0;
    for (int k = 0; k < width; k++)
        sum += in[(i + k * k) % count] * 0.19F + in[i] * in[(i + k) % count] * 0.01F;
    return sum - floorf(sum);
}

__global__ void smooth(float *out, const float *in, int count, int width)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        out[i] = smoothed(in, i, count, width);
}

struct Problem {
    char tag;
    float *arrays[2];
    short widths[3];
    int count, levels;
};

__global__ void by_struct(Problem problem, int step)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int level = 0; level < problem.levels; level++)
        sum += smoothed(problem.arrays[step % 2], i, problem.count, problem.widths[level]);
    problem.arrays[1 - step % 2][i] = sum;
}

__constant__ float gains[8];
__device__ unsigned visits;
static __device__ float table[64];
__device__ const void *addresses[2];

__global__ void with_variables(float *out, const float *in, int count, int width)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = smoothed(in, i, count, width) * gains[i % width] + table[i % 64];
    if (threadIdx.x == 0)
        atomicAdd(&visits, 1);
    if (i == 0)
        addresses[0] = table, addresses[1] = &visits;
}

// Scrambled indexes would fault.
__global__ void gather(float *out, const float *in, const int *indexes, int count, int width)
{
    __shared__ float near[BLOCK];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    near[threadIdx.x] = smoothed(in, indexes[i], count, width) + in[indexes[i]];
    __syncthreads();
    out[i] = sinf(near[(threadIdx.x + 1) % blockDim.x]) +
             __shfl_xor_sync(~0U, near[threadIdx.x], 1) * expf(-in[i]);
}

__global__ void with_large_tile(float *out, const float *in, int count, int width)
{
    extern __shared__ float tile[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[threadIdx.x * 60] = smoothed(in, i, count, width);
    __syncthreads();
    out[i] = tile[(threadIdx.x ^ 1) * 60];
}

__global__ void atomic_sum(float *sum, const float *in, int count, int width)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(sum + i, smoothed(in, i, count, width));
}

__global__ void through_table(float **arrays, int count, int width)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    arrays[0][i] += smoothed(arrays[1], i, count, width);
}

// The product is hoisted out of the loop, and so lies in another block than its sum.
__global__ void hoisted(float *out, const float *in, int count, int width, float softening)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < width; k++)
        sum = sqrtf(sum + in[(i + k) % count]) + softening * softening;
    out[i] = sum;
}

__global__ void library(float *out, const float *in, int count, int width)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    double sum = 0;
    for (int k = 1; k < width; k++) {
        float x = in[(i + k) % count], y = in[(i + 2 * k) % count];
        sum += powf(x + k, y) + logf(x + k) * tanhf(y) + erfcf(x) + cosf(k) + rsqrtf(k) + exp((double)x * y) +
               cbrt(k + 0.5);
    }
    out[i] = sum - floor(sum);
}

// The GPU approximates these, and a compiler that knew the counter would compute them exactly.
__global__ void approximations(float *out, const float *in, int width)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    uint32_t bits = __float_as_uint(in[i]);
    for (int k = 1; k < width; k++) {
        const float results[] = {__sinf(k),        __expf(k), __logf(k),
                                 __fdividef(1, k), rsqrtf(k), exp2f(k / 7.0F)};
        for (float result : results)
            bits = bits * 31 + __float_as_uint(result);
    }
    out[i] = bits >> 8;
}

// A seeded graph of sums and products, with shared terms, in which each choice of the back end shows.
template <int Seed, typename T> __global__ void expression(T *out, const T *in, int count, int width)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    T sum = 0;
    for (int k = 0; k < width; k++) {
        T terms[28];
        uint32_t bits = Seed * 7919 + 1;
#pragma unroll
        for (int t = 0; t < 28; t++) {
            bits = bits * 1664525 + 1013904223;
            T left = t < 4 ? 0 : terms[t - 1 - (bits >> 8) % 4], right = t < 4 ? 0 : terms[(bits >> 14) % t];
            int kind = (bits >> 24) % 9;
            terms[t] = t < 4      ? in[(i + k + t) % count]
                       : kind < 4 ? left * terms[(bits >> 14) % 4]
                       : kind < 6 ? left + right
                       : kind < 8 ? left - right
                       : Seed % 2 ? -left
                                  : 2 * left;
        }
        sum += terms[27] + terms[26] + terms[25] + terms[24];
    }
    out[i] = sum;
}

__global__ void await_host(volatile int *flag)
{
    while (!*flag)
        continue;
}

static float *a, *b;

// Slowly enough that a clone comes long before the end.
template <typename Launch> static void repeat(Launch launch, cudaStream_t stream = 0)
{
    for (int round = 0; round < ROUNDS; round++) {
        launch(round);
        std::swap(a, b);
        must(cudaStreamSynchronize(stream));
        usleep(1500);
    }
}

static void plain(int = 0)
{
    smooth<<<GRID, BLOCK>>>(a, b, late(COUNT), late(5));
}

static void changes()
{
    repeat(plain);
    repeat([](int) { smooth<<<GRID, BLOCK>>>(a, b, COUNT, late(3)); });
    smooth<<<GRID, BLOCK>>>(a + 1, b + 3, COUNT - 3, late(5));
    smooth<<<2 * GRID, BLOCK / 2>>>(b, a, COUNT, late(5));
    smooth<<<7, BLOCK>>>(a, b, COUNT, late(5));
}

static void variables()
{
    float *table_address;
    const void *seen[2];
    unsigned count = 0;
    repeat([](int round) {
        must(cudaMemcpyToSymbolAsync(gains, b + round, sizeof gains, 0, cudaMemcpyDeviceToDevice));
        must(cudaMemcpyToSymbolAsync(table, b + 2 * round, sizeof table, 0, cudaMemcpyDeviceToDevice));
        with_variables<<<GRID, BLOCK>>>(a, b, late(COUNT), late(5));
    });
    must(cudaGetSymbolAddress((void **)&table_address, table));
    must(cudaMemcpyFromSymbol(seen, addresses, sizeof seen));
    must(cudaMemcpyFromSymbol(&count, visits, sizeof count));
    printf("%u %d\n", count, seen[0] == table_address);
}

static void indexes()
{
    std::vector<int> order(COUNT);
    for (int i = 0; i < COUNT; i++)
        order[i] = i ^ 5;
    int *indexes;
    must(cudaMalloc(&indexes, COUNT * sizeof(int)));
    must(cudaMemcpy(indexes, order.data(), COUNT * sizeof(int), cudaMemcpyHostToDevice));
    repeat([=](int) { gather<<<GRID, BLOCK>>>(a, b, indexes, late(COUNT), late(5)); });
}

static void errors()
{
    repeat(plain);
    for (int grid : {0, -1})
        smooth<<<dim3(1, grid), BLOCK>>>(a, b, COUNT, 5), printf("%d\n", cudaGetLastError());
    smooth<<<GRID, 2048>>>(a, b, COUNT, 5);
    plain();
    printf("%d\n", cudaGetLastError());
    printf("%d\n", cudaGetLastError());
    must(cudaFuncSetAttribute(with_large_tile, cudaFuncAttributeMaxDynamicSharedMemorySize, 64 << 10));
    auto tiled = [](int) { with_large_tile<<<GRID, BLOCK, 64 << 10>>>(a, b, late(COUNT), late(5)); };
    repeat(tiled);
    must(cudaFuncSetAttribute(with_large_tile, cudaFuncAttributeMaxDynamicSharedMemorySize, 48 << 10));
    tiled(0);
    printf("%d\n", cudaGetLastError());
}

// Captures go on all through the attempt, and the node's arguments are changed afterwards.
static void graphs()
{
    cudaStream_t stream, other;
    must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    must(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    must(cudaDeviceSynchronize());
    repeat(
        [=](int) {
            cudaGraph_t graph;
            cudaGraphExec_t ready;
            cudaGraphNode_t node;
            cudaKernelNodeParams parameters;
            size_t count = 1;
            must(cudaStreamBeginCapture(other, cudaStreamCaptureModeGlobal));
            smooth<<<GRID, BLOCK, 0, stream>>>(a, b, late(COUNT), late(5));
            smooth<<<GRID, BLOCK, 0, other>>>(b, a, late(COUNT), late(5));
            usleep(300);
            must(cudaStreamEndCapture(other, &graph));
            must(cudaGraphGetNodes(graph, &node, &count));
            must(cudaGraphKernelNodeGetParams(node, &parameters));
            int width = 2;
            void *arguments[] = {parameters.kernelParams[0], parameters.kernelParams[1],
                                 parameters.kernelParams[2], &width};
            parameters.kernelParams = arguments;
            must(cudaGraphKernelNodeSetParams(node, &parameters));
            must(cudaGraphInstantiate(&ready, graph));
            must(cudaGraphLaunch(ready, stream));
            must(cudaGraphExecDestroy(ready));
            must(cudaGraphDestroy(graph));
        },
        stream);
}

static void threads()
{
    float *arrays[4][2];
    std::vector<std::thread> workers;
    for (int i = 0; i < 4; i++)
        arrays[i][0] = random_array<float>(COUNT, i), arrays[i][1] = random_array<float>(COUNT, i + 4);
    must(cudaDeviceSynchronize());
    for (auto &pair : arrays)
        workers.emplace_back([&pair] {
            for (int round = 0; round < ROUNDS; round++) {
                smooth<<<GRID, BLOCK, 0, cudaStreamPerThread>>>(pair[round % 2], pair[1 - round % 2],
                                                                late(COUNT), late(5));
                must(cudaStreamSynchronize(cudaStreamPerThread));
                usleep(1500);
            }
        });
    for (int i = 0; i < 4; i++)
        workers[i].join(), print_hash(arrays[i][1], COUNT);
}

// A kernel waits for the host all through the attempt, so nothing may wait for the whole device.
static void spinning()
{
    cudaStream_t waiter, stream;
    int *flag;
    must(cudaStreamCreateWithFlags(&waiter, cudaStreamNonBlocking));
    must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    must(cudaMallocHost(&flag, sizeof *flag));
    *flag = 0;
    plain();
    must(cudaDeviceSynchronize());
    auto launch = [=](int) { smooth<<<GRID, BLOCK, 0, stream>>>(a, b, late(COUNT), late(5)); };
    await_host<<<1, 1, 0, waiter>>>(flag);
    repeat(launch, stream);
    *(volatile int *)flag = 1;
    // Then one waits in every other round, so some of the rehearsal's steps meet it.
    for (int i = 0; i < 2; i++)
        repeat(
            [=](int round) {
                *(volatile int *)flag = 0;
                if (round % 2)
                    await_host<<<1, 1, 0, waiter>>>(flag);
                launch(round);
                must(cudaStreamSynchronize(stream));
                usleep(500);
                *(volatile int *)flag = 1;
                must(cudaStreamSynchronize(waiter));
            },
            stream);
}

static void begin()
{
    a = random_array<float>(COUNT, 1), b = random_array<float>(COUNT, 2);
}

// The first resets come in the middle of attempts.
static void resets()
{
    for (int rounds : {150, 250}) {
        for (int round = 0; round < rounds; round++)
            plain(), must(cudaDeviceSynchronize()), usleep(500);
        print_hash(a, COUNT);
        must(cudaDeviceReset());
        begin();
    }
    repeat(plain);
}

static void pointers()
{
    float **arrays, *both[] = {a, b};
    must(cudaMalloc(&arrays, sizeof both));
    must(cudaMemcpy(arrays, both, sizeof both, cudaMemcpyHostToDevice));
    repeat([=](int) { through_table<<<GRID, BLOCK>>>(arrays, late(COUNT), late(5)); });
}

static void fields()
{
    Problem problem{'p', {a, b}, {2, 3, 4}, late(COUNT), late(3)};
    repeat([&](int round) { by_struct<<<GRID, BLOCK>>>(problem, round); });
    problem.widths[2] = 1;
    by_struct<<<GRID, BLOCK>>>(problem, 0);
}

template <int... Seeds> static void expressions(std::integer_sequence<int, Seeds...>)
{
    float *out = random_array<float>(sizeof...(Seeds) * GRID * BLOCK / 4);
    double *wide = random_array<double>(COUNT / 8);
    auto launch = [=](auto seed) {
        float *own = out + seed * (COUNT / 4);
        if constexpr (seed % 4)
            expression<seed><<<GRID / 4, BLOCK>>>(own, (const float *)b, late(COUNT / 4), late(5));
        else
            expression<seed>
                <<<GRID / 8, BLOCK>>>((double *)own, (const double *)wide, late(COUNT / 8), late(5));
    };
    for (int i = 0; i < 2; i++)
        repeat(
            [=](int) { (launch(std::integral_constant<int, Seeds>()), ...), std::swap(a, b), usleep(2000); });
    print_hash(out, sizeof...(Seeds) * COUNT / 4);
}

int main(int, char **argv)
{
    const struct {
        const char *name;
        void (*run)();
    } cases[] = {
        {"plain", [] { repeat(plain); }},
        {"changes", changes},
        {"cycle",
         [] {
             for (int i = 0; i < 4; i++)
                 repeat([](int round) { smooth<<<GRID, BLOCK>>>(a, b, late(COUNT), 3 + round % 3); });
         }},
        {"fields", fields},
        {"variables", variables},
        {"indexes", indexes},
        {"errors", errors},
        {"graphs", graphs},
        {"threads", threads},
        {"spinning", spinning},
        {"resets", resets},
        {"expressions", [] { expressions(std::make_integer_sequence<int, 16>()); }},
        {"approximations",
         [] {
             repeat(
                 [](int round) { approximations<<<GRID, BLOCK>>>(a, b, late(round < ROUNDS / 2 ? 6 : 41)); });
         }},
        {"library", [] { repeat([](int) { library<<<GRID, BLOCK>>>(a, b, late(COUNT), late(4)); }); }},
        {"pointers", pointers},
        {"atomics", [] { repeat([](int) { atomic_sum<<<GRID, BLOCK>>>(a, b, late(COUNT), late(5)); }); }},
        {"hoisted", [] { repeat([](int) { hoisted<<<GRID, BLOCK>>>(a, b, late(COUNT), late(6), 0.3F); }); }},
        {"zeros",
         [] {
             must(cudaMemset(a, 0, COUNT * sizeof *a)), must(cudaMemset(b, 0, COUNT * sizeof *b));
             repeat(plain);
             begin(), plain();
         }},
    };
    begin();
    for (const auto &one : cases)
        if (strcmp(one.name, argv[1]) == 0)
            one.run();
    print_hash(a, COUNT);
    print_hash(b, COUNT);
}
