/* Cross sections from a table: a range check, a binary search and an interpolation for each particle.
   argv: entries particles passes */
#include "../workloads/workload.h"

struct table {
    int entries;
    float *energy, *section;
};

static int locate(const struct table *t, float energy)
{
    int low = 0, high = KNOWN(t->entries, ARG1) - 1;
    while (high - low > 1) {
        int middle = (low + high) / 2;
        if (t->energy[middle] > energy)
            high = middle;
        else
            low = middle;
    }
    return low;
}

KERNEL void look_up(const struct table *t, const float *energies, float *sections, int particles)
{
    for (int p = 0; p < KNOWN(particles, ARG2); p++) {
        float e = energies[p];
        if (e < t->energy[0] || e > t->energy[t->entries - 1]) {
            fprintf(stderr, "particle %d: energy %g is outside the table\n", p, e);
            exit(1);
        }
        int i = locate(t, e);
        float fraction = (e - t->energy[i]) / (t->energy[i + 1] - t->energy[i]);
        sections[p] = t->section[i] + fraction * (t->section[i + 1] - t->section[i]);
    }
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    int entries = arg(argv, 1), particles = arg(argv, 2);
    struct table t = {entries, malloc(entries * sizeof(float)), random_floats(entries, 1)};
    float *energies = malloc(particles * sizeof(float)), *sections = calloc(particles, sizeof(float));
    uint64_t seed = 2;
    for (int i = 0; i < entries; i++)
        t.energy[i] = (float)i * i / (entries - 1) / (entries - 1);
    for (int p = 0; p < particles; p++)
        energies[p] = next_random(&seed) % 1000000 / 1e6f;
    for (long pass = arg(argv, 3); pass > 0; pass--) {
        look_up(&t, energies, sections, particles);
        energies[pass % particles] = 0.5f + sections[pass % particles] / 2;
    }
    print_checksum(sections, particles * sizeof *sections);
}
