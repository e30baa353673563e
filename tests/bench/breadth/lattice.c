/* Reaction and diffusion of several species on a grid; the model is nested structs with an array of neighbour
   offsets. argv: species width steps */
#include "../workloads/workload.h"

enum { HEIGHT = 48, NEIGHBOURS = 5 };

struct neighbourhood {
    int count, offset[9];
    float weight[9];
};

struct grid {
    int width, height;
    const struct neighbourhood *neighbours;
};

struct model {
    struct grid grid;
    struct {
        int species;
        float growth;
    } chemistry;
};

#define CROSS(width) {0, -1, 1, -(width), (width)}

KERNEL void advance(const struct model *model, const float *now, float *DISJOINT next)
{
    const struct neighbourhood *near = model->grid.neighbours;
    const int species = KNOWN(model->chemistry.species, ARG1), width = KNOWN(model->grid.width, ARG2);
    for (int cell = width; cell < width * (model->grid.height - 1); cell++)
        for (int s = 0; s < species; s++) {
            float level = 0;
            for (int k = 0; k < KNOWN(near->count, NEIGHBOURS); k++)
                level += near->weight[k] *
                         now[(cell + KNOWN(near->offset[k], (int[])CROSS(ARG2)[k])) * species + s];
            next[cell * species + s] = level + model->chemistry.growth * level * (1 - level);
        }
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    int species = arg(argv, 1), width = arg(argv, 2);
    struct neighbourhood cross = {NEIGHBOURS, CROSS(width), {0.6f, 0.1f, 0.1f, 0.1f, 0.1f}};
    struct model model = {{width, HEIGHT, &cross}, {species, 0.001f}};
    size_t size = (size_t)width * HEIGHT * species;
    float *field = malloc(2 * size * sizeof *field);
    uint64_t seed = 1;
    for (size_t i = 0; i < 2 * size; i++)
        field[i] = (1 + next_random(&seed) % 1000) / 1000.0f;
    for (long step = arg(argv, 3); step > 0; step--)
        advance(&model, field + step % 2 * size, field + (step + 1) % 2 * size);
    print_checksum(field, size * sizeof *field);
}
