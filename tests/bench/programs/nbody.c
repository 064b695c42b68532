// Planets around a star, moved by a symplectic Euler integrator.
#include "lap.h"

#include <math.h>

struct body {
    double position[3];
    double velocity[3];
    double mass;
};

static void advance(struct body* bodies, int count, double dt) {
    for (int i = 0; i < count; i++) {
        struct body* a = &bodies[i];
        for (int j = i + 1; j < count; j++) {
            struct body* b = &bodies[j];
            double d[3];
            for (int k = 0; k < 3; k++)
                d[k] = a->position[k] - b->position[k];
            double squared = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
            double pull = dt / (squared * sqrt(squared));
            for (int k = 0; k < 3; k++) {
                a->velocity[k] -= d[k] * b->mass * pull;
                b->velocity[k] += d[k] * a->mass * pull;
            }
        }
    }
    for (int i = 0; i < count; i++)
        for (int k = 0; k < 3; k++)
            bodies[i].position[k] += dt * bodies[i].velocity[k];
}

void simulate(struct body* bodies, int count, int steps, double dt) {
    for (int step = 0; step < steps; step++)
        advance(bodies, count, dt);
}

static void place(struct body* bodies, int count, uint64_t* seed) {
    bodies[0] = (struct body){.mass = 40};
    for (int i = 1; i < count; i++) {
        double radius = 5 * i + lap_uniform(seed);
        double height = lap_uniform(seed) - 0.5;
        bodies[i] = (struct body){{radius, 0, height}, {0, sqrt(bodies[0].mass / radius), 0}, 0.04 / i};
    }
}

int main(int argc, char** argv) {
    int count = lap_setting(argc, argv, 1);
    int steps = lap_setting(argc, argv, 2);
    int frames = lap_setting(argc, argv, 3);
    struct body* bodies = calloc(count, sizeof *bodies);

    lap_ready();
    for (uint64_t lap; lap_next(&lap);) {
        uint64_t sum = 0;
        place(bodies, count, &lap);
        for (int frame = 0; frame < frames; frame++) {
            simulate(bodies, count, steps, 0.01);
            sum = lap_checksum(sum, bodies, count * sizeof *bodies);
        }
        lap_answer(sum);
    }
}
