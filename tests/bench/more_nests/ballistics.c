/* A dispersion study in one long call: each shot flies until it lands, with more drag above the speed of
   sound. argv: steps_per_second shots */
#include "../workloads/workload.h"
#include <math.h>

struct shot {
    float speed, slope, range, seconds;
};

static float drag(float speed, float height)
{
    float density = 1 / (1 + height * 1.2e-4f);
    if (speed > 340)
        return density * (2e-4f + 2e-2f / speed);
    return density * 1.1e-4f;
}

KERNEL void fly(struct shot *shots, long count, int rate)
{
    const float dt = 1.0f / KNOWN(rate, ARG1);
    for (long s = 0; s < count; s++) {
        float x = 0, y = 1, vx = shots[s].speed, vy = shots[s].speed * shots[s].slope;
        int steps = 0;
        while (y > 0) {
            float speed = sqrtf(vx * vx + vy * vy), braking = drag(speed, y) * speed;
            vx -= braking * vx * dt;
            vy -= (braking * vy + 9.81f) * dt;
            x += vx * dt;
            y += vy * dt;
            steps++;
        }
        shots[s].range = x;
        shots[s].seconds = steps * dt;
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long count = arg(argv, 2);
    struct shot *shots = calloc(count, sizeof *shots);
    uint64_t seed = 1;
    for (long s = 0; s < count; s++) {
        shots[s].speed = 400 + next_random(&seed) % 200;
        shots[s].slope = 0.3f + next_random(&seed) % 1000 / 4000.0f;
    }
    fly(shots, count, arg(argv, 1));
    print_checksum(shots, count * sizeof *shots);
}
