/* Nearest-centre assignment; the sizes are fields of a struct. argv: dims clusters rounds */
#include "workload.h"

enum { POINTS = 4096 };

struct model {
    int dims, clusters;
    double *centres;
};

KERNEL int nearest(const struct model *m, const double *point)
{
    int best = 0;
    double least = 1e300;
    for (int c = 0; c < KNOWN(m->clusters, ARG2); c++) {
        double distance = 0;
        for (int d = 0; d < KNOWN(m->dims, ARG1); d++) {
            double delta = point[d] - m->centres[c * KNOWN(m->dims, ARG1) + d];
            distance += delta * delta;
        }
        if (distance < least) {
            least = distance;
            best = c;
        }
    }
    return best;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    struct model m = {arg(argv, 1), arg(argv, 2), NULL};
    m.centres = random_doubles((size_t)m.dims * m.clusters, 1);
    double *points = random_doubles((size_t)POINTS * m.dims, 2);
    static int label[POINTS];
    for (long round = arg(argv, 3); round > 0; round--) {
        for (size_t p = 0; p < POINTS; p++)
            label[p] = nearest(&m, points + p * m.dims);
        size_t p = round % POINTS;
        for (int d = 0; d < m.dims; d++)
            m.centres[label[p] * m.dims + d] +=
                (points[p * m.dims + d] - m.centres[label[p] * m.dims + d]) / 64;
    }
    print_checksum(label, sizeof label);
}
