/* Granular flow: discs and boxes settle in a bin that gravity rocks to and fro, with Chipmunk's rigid-body
   solver. Usage: prog BODIES SOLVER_ITERATIONS STEPS */
#include "../driver.h"

#include <chipmunk/chipmunk.h>

static void record(cpBody *body, void *data)
{
    cpVect p = cpBodyGetPosition(body);
    fold((double[]){p.x, p.y, cpBodyGetAngle(body)}, 3);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    int bodies = atoi(argv[1]), steps = atoi(argv[3]);
    cpSpace *space = cpSpaceNew();
    cpSpaceSetIterations(space, atoi(argv[2]));
    cpSpaceSetCollisionSlop(space, 0.5);
    cpVect bin[] = {{-10, 5000}, {-10, -10}, {500, -10}, {500, 5000}};
    for (int i = 0; i < 3; i++)
        cpShapeSetFriction(
            cpSpaceAddShape(space, cpSegmentShapeNew(cpSpaceGetStaticBody(space), bin[i], bin[i + 1], 5)),
            0.6);
    for (int i = 0; i < bodies; i++) {
        double r = 3.5 + 1.5 * uniform();
        cpBody *body = cpSpaceAddBody(space, cpBodyNew(r * r, cpMomentForCircle(r * r, 0, r, cpvzero)));
        cpBodySetPosition(body, cpv(5 + i % 40 * 12 + uniform(), 5 + i / 40 * 12));
        cpShape *shape = i % 3 ? cpCircleShapeNew(body, r, cpvzero) : cpBoxShapeNew(body, 2 * r, 2 * r, 0);
        cpShapeSetFriction(cpSpaceAddShape(space, shape), 0.6);
    }
    for (int step = 0; step < steps; step++) {
        cpSpaceSetGravity(space, cpv(step / 300 % 2 ? 40 : -40, -100));
        cpSpaceStep(space, 1.0 / 60);
    }
    cpSpaceEachBody(space, record, NULL);
    printf("%016llx\n", (unsigned long long)sum);
    return 0;
}
