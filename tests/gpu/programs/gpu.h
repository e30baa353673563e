// What the GPU's test programs share. Their output is a hash of each array that a kernel wrote.
#pragma once
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

inline void must(cudaError_t error)
{
    if (error != cudaSuccess) {
        fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
        exit(1);
    }
}

// A number that the compiler cannot know.
inline int late(int value)
{
    volatile int hidden = value;
    return hidden;
}

template <typename T> __global__ void fill(T *values, size_t count, unsigned seed)
{
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    uint32_t bits = (uint32_t)(i + seed) * 2654435761U;
    bits = (bits ^ bits >> 15) * 2246822519U;
    if (i < count)
        values[i] = (T)(int)(bits >> 8) / (T)(1 << 24);
}

// Between 0 and 1.
template <typename T> T *random_array(size_t count, unsigned seed = 0)
{
    T *values;
    must(cudaMalloc(&values, count * sizeof(T)));
    fill<<<(count + 255) / 256, 256>>>(values, count, seed);
    return values;
}

static __global__ void digest(const uint32_t *words, size_t count, unsigned long long *sum)
{
    unsigned long long own = 0;
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        own += (words[i] + 1ULL) * (2 * i + 1) * 0x9e3779b97f4a7c15;
    atomicAdd(sum, own);
}

template <typename T> void print_hash(const T *values, size_t count)
{
    unsigned long long *sum, hash = 0;
    must(cudaDeviceSynchronize());
    must(cudaMalloc(&sum, sizeof *sum));
    must(cudaMemset(sum, 0, sizeof *sum));
    digest<<<256, 256>>>((const uint32_t *)values, count * sizeof(T) / sizeof(uint32_t), sum);
    must(cudaMemcpy(&hash, sum, sizeof hash, cudaMemcpyDeviceToHost));
    must(cudaFree(sum));
    must(cudaGetLastError());
    printf("%016llx\n", hash);
}
