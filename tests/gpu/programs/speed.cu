// The benchmarks: `speed NAME LAUNCHES`. With -DHAND each size is a constant, as a template would make it.
#include "gpu.h"

#ifdef HAND
#define KNOWN(size, value) size = value
#else
#define KNOWN(size, value) (void)0
#endif

enum { MOST_POINTS = 8, MOST_ORDER = 8, MOST_TAPS = 15, MOST_DIMENSIONS = 4, MOST_RANK = 6 };

// The mass operator of high-order quadrilaterals, by sum factorization. A thread has one element.
__global__ void elements(double *y, const double *x, const double *basis, const double *weights, int count,
                         int dofs, int points)
{
    KNOWN(dofs, 3), KNOWN(points, 4);
    int e = blockIdx.x * blockDim.x + threadIdx.x;
    if (e >= count)
        return;
    double at_points[MOST_POINTS][MOST_POINTS], line[MOST_POINTS];
    for (int qy = 0; qy < points; qy++)
        for (int qx = 0; qx < points; qx++)
            at_points[qy][qx] = 0;
    for (int dy = 0; dy < dofs; dy++) {
        for (int qx = 0; qx < points; qx++) {
            line[qx] = 0;
            for (int dx = 0; dx < dofs; dx++)
                line[qx] += basis[qx * dofs + dx] * x[(dy * dofs + dx) * count + e];
        }
        for (int qy = 0; qy < points; qy++)
            for (int qx = 0; qx < points; qx++)
                at_points[qy][qx] += basis[qy * dofs + dy] * line[qx];
    }
    for (int qy = 0; qy < points; qy++)
        for (int qx = 0; qx < points; qx++)
            at_points[qy][qx] *= weights[(qy * points + qx) * count + e];
    for (int dy = 0; dy < dofs; dy++) {
        for (int qx = 0; qx < points; qx++) {
            line[qx] = 0;
            for (int qy = 0; qy < points; qy++)
                line[qx] += basis[qy * dofs + dy] * at_points[qy][qx];
        }
        for (int dx = 0; dx < dofs; dx++) {
            double sum = 0;
            for (int qx = 0; qx < points; qx++)
                sum += basis[qx * dofs + dx] * line[qx];
            y[(dy * dofs + dx) * count + e] = sum;
        }
    }
}

// A product of two small matrices for each thread.
__global__ void products(float *c, const float *a, const float *b, int count, int order)
{
    KNOWN(order, 5);
    int e = blockIdx.x * blockDim.x + threadIdx.x;
    if (e >= count)
        return;
    float left[MOST_ORDER * MOST_ORDER], right[MOST_ORDER * MOST_ORDER];
    for (int i = 0; i < order * order; i++) {
        left[i] = a[i * count + e];
        right[i] = b[i * count + e];
    }
    for (int i = 0; i < order; i++)
        for (int j = 0; j < order; j++) {
            float sum = 0;
            for (int k = 0; k < order; k++)
                sum += left[i * order + k] * right[k * order + j];
            c[(i * order + j) * count + e] = sum;
        }
}

// A star in three dimensions.
__global__ void stencil(float *out, const float *in, const float *weights, int nx, int ny, int nz, int radius)
{
    KNOWN(nx, 384), KNOWN(ny, 384), KNOWN(nz, 384), KNOWN(radius, 2);
    int i = blockIdx.x * blockDim.x + threadIdx.x, x = i % nx, y = i / nx % ny, z = i / (nx * ny);
    if (x < radius || y < radius || z < radius || x >= nx - radius || y >= ny - radius || z >= nz - radius)
        return;
    float sum = weights[0] * in[i];
    for (int r = 1; r <= radius; r++)
        sum += weights[r] * (in[i - r] + in[i + r] + in[i - r * nx] + in[i + r * nx] + in[i - r * nx * ny] +
                             in[i + r * nx * ny]);
    out[i] = sum;
}

__constant__ float taps[MOST_TAPS * MOST_TAPS];

__global__ void convolution(float *out, const float *in, int width, int height, int size)
{
    KNOWN(width, 8192), KNOWN(height, 4096), KNOWN(size, 5);
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    float sum = 0;
    for (int j = 0; j < size; j++)
        for (int i = 0; i < size; i++) {
            int u = min(max(x + i - size / 2, 0), width - 1), v = min(max(y + j - size / 2, 0), height - 1);
            sum += taps[j * size + i] * in[v * width + u];
        }
    out[y * width + x] = sum;
}

// Gravity in any number of dimensions, by tiles in shared memory.
__global__ void bodies(float *forces, const float *positions, const float *masses, int count, int dimensions,
                       float softening)
{
    KNOWN(dimensions, 3);
    extern __shared__ float tile[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float own[MOST_DIMENSIONS], force[MOST_DIMENSIONS], apart[MOST_DIMENSIONS];
    for (int d = 0; d < dimensions; d++)
        own[d] = positions[i * dimensions + d], force[d] = 0;
    for (int first = 0; first < count; first += blockDim.x) {
        for (int d = 0; d < dimensions; d++)
            tile[threadIdx.x * (dimensions + 1) + d] = positions[(first + threadIdx.x) * dimensions + d];
        tile[threadIdx.x * (dimensions + 1) + dimensions] = masses[first + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < blockDim.x; j++) {
            float square = softening;
            for (int d = 0; d < dimensions; d++) {
                apart[d] = tile[j * (dimensions + 1) + d] - own[d];
                square += apart[d] * apart[d];
            }
            float inverse = rsqrtf(square),
                  pull = tile[j * (dimensions + 1) + dimensions] * inverse * inverse * inverse;
            for (int d = 0; d < dimensions; d++)
                force[d] += pull * apart[d];
        }
        __syncthreads();
    }
    for (int d = 0; d < dimensions; d++)
        forces[i * dimensions + d] = force[d];
}

struct Layout {
    int rank;
    long sizes[MOST_RANK], strides[MOST_RANK];
};

// Permutes the axes of a tensor.
__global__ void divisors(float *out, const float *in, long count, Layout layout)
{
#ifdef HAND
    layout = Layout{5, {48, 21, 35, 30, 60}, {1, 48 * 35, 48, 48 * 35 * 21 * 60, 48 * 35 * 21}};
#endif
    long i = (long)blockIdx.x * blockDim.x + threadIdx.x, rest = i, from = 0;
    if (i >= count)
        return;
    for (int axis = 0; axis < layout.rank; axis++) {
        from += rest % layout.sizes[axis] * layout.strides[axis];
        rest /= layout.sizes[axis];
    }
    out[i] = in[from];
}

// It has nothing to gain, as it waits for memory.
__global__ void stream(float *y, const float *x, float scale, int count)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        y[i] = scale * y[i] + x[i];
}

int main(int, char **argv)
{
    const size_t room = 64 << 20;
    float *out = random_array<float>(room), *a = random_array<float>(room, 1),
          *b = random_array<float>(room, 2);
    double *x = random_array<double>(room / 2, 3), *w = random_array<double>(room, 4);
    must(cudaMemcpyToSymbol(taps, a, sizeof taps, 0, cudaMemcpyDeviceToDevice));
    auto is = [&](const char *name) { return strcmp(argv[1], name) == 0; };
    const int count = late(2500000), side = late(384), cells = late(48 * 21 * 35 * 30 * 60);
    const Layout layout{late(5), {48, 21, 35, 30, 60}, {1, 48 * 35, 48, 48 * 35 * 21 * 60, 48 * 35 * 21}};
    for (int launches = atoi(argv[2]); launches > 0; launches--)
        if (is("elements"))
            elements<<<count / 128 + 1, 128>>>((double *)out, x, w, w + 64, count, late(3), late(4));
        else if (is("products"))
            products<<<count / 128 + 1, 128>>>(out, a, b, count, late(5));
        else if (is("stencil"))
            stencil<<<side * side * side / 256, 256>>>(out, a, b, side, side, side, late(2));
        else if (is("convolution"))
            convolution<<<dim3(256, 512), dim3(32, 8)>>>(out, a, late(8192), late(4096), late(5));
        else if (is("bodies"))
            bodies<<<264, 128, 128 * 4 * sizeof(float)>>>(out, a, b, late(264 * 128), late(3), 0.01F);
        else if (is("divisors"))
            divisors<<<cells / 256 + 1, 256>>>(out, a, cells, layout);
        else if (is("stream"))
            stream<<<4096, 256>>>(out, a, 0.5F, late(room));
        else // so short that the launch is all
            stream<<<4, 256>>>(out, a, 0.5F, late(1024));
    print_hash(out, room);
}
