/* Weather stations on to a grid by inverse distance, in an OpenMP region. argv: stations side hours */
#include "../workloads/workload.h"

struct station {
    float x, y, reading;
};

KERNEL void interpolate(float *grid, int side_, const struct station *stations, int count)
{
    const int side = KNOWN(side_, ARG2);
#pragma omp parallel for
    for (int row = 0; row < side; row++)
        for (int column = 0; column < side; column++) {
            float x = (float)column / side - 0.5f, y = (float)row / side - 0.5f, weights = 0, sum = 0;
            for (int s = 0; s < KNOWN(count, ARG1); s++) {
                float dx = stations[s].x - x, dy = stations[s].y - y;
                float weight = 1 / (dx * dx + dy * dy + 1e-6f);
                weights += weight;
                sum += weight * stations[s].reading;
            }
            grid[row * side + column] = sum / weights;
        }
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    int count = arg(argv, 1), side = arg(argv, 2);
    float *r = random_floats(3 * count, 1), *grid = calloc(side * side, sizeof *grid);
    struct station *stations = malloc(count * sizeof *stations);
    for (int s = 0; s < count; s++)
        stations[s] = (struct station){r[3 * s], r[3 * s + 1], 15 + 20 * r[3 * s + 2]};
    for (long hour = arg(argv, 3); hour > 0; hour--) {
        interpolate(grid, side, stations, count);
        stations[hour % count].reading = grid[hour % (side * side)] + 1;
    }
    print_checksum(grid, side * side * sizeof *grid);
}
