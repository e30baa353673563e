/* Ray casting: each pixel looks for its nearest sphere, through a function with early returns.
   argv: spheres width frames */
#include "../workloads/workload.h"
#include <math.h>

typedef struct {
    float x, y, z;
} vector;

struct sphere {
    vector centre;
    float radius, brightness;
};

static float dot(vector a, vector b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

KERNEL int intersect(const struct sphere *s, vector direction, float *distance)
{
    float along = dot(s->centre, direction);
    if (along < 0)
        return 0;
    float gap = s->radius * s->radius - dot(s->centre, s->centre) + along * along;
    if (gap < 0)
        return 0;
    *distance = along - sqrtf(gap);
    return 1;
}

KERNEL void render(unsigned char *image, int width_, const struct sphere *spheres, int count)
{
    const int width = KNOWN(width_, ARG2);
    for (int y = 0; y < width; y++)
        for (int x = 0; x < width; x++) {
            vector ray = {(float)x / width - 0.5f, (float)y / width - 0.5f, 1};
            float length = sqrtf(dot(ray, ray)), nearest = INFINITY, distance;
            ray = (vector){ray.x / length, ray.y / length, ray.z / length};
            int hit = -1;
            for (int s = 0; s < KNOWN(count, ARG1); s++)
                if (intersect(&spheres[s], ray, &distance) && distance < nearest)
                    nearest = distance, hit = s;
            image[y * width + x] = hit < 0 ? 0 : spheres[hit].brightness / nearest;
        }
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    int count = arg(argv, 1), width = arg(argv, 2);
    float *r = random_floats(4 * count, 1);
    struct sphere *spheres = malloc(count * sizeof *spheres);
    unsigned char *image = calloc(width, width);
    for (int s = 0; s < count; s++, r += 4)
        spheres[s] = (struct sphere){{8 * r[0], 8 * r[1], 10 + 6 * r[2]}, 0.8f + r[3], 500 + s % 500};
    for (long frame = arg(argv, 3); frame > 0; frame--) {
        spheres[frame % count].centre.x *= -1;
        render(image, width, spheres, count);
    }
    print_checksum(image, width * width);
}
