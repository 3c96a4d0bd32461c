//===- md.c - Molecular dynamics with the exported potential --------------===//
//
// Standard input: the counts of steps and atoms, the time step, the cutoff and
// the side of a periodic cube; then each atom's species, mass, position and
// velocity. Standard output: each step's potential and kinetic energy.
//
//===----------------------------------------------------------------------===//

#include "potential.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MaxAtoms = 1024, MaxEdges = 128 * MaxAtoms };

static int atoms;
static double cutoff, side, mass[MaxAtoms], x[MaxAtoms][3], v[MaxAtoms][3];
static int64_t species[MaxAtoms], centres[MaxEdges], neighbours[MaxEdges];
static float positions[MaxAtoms][3], offsets[MaxEdges][3];
static float energy, forces[MaxAtoms][3], virial[3][3];

static void require(int condition, const char *message) {
  if (!condition) {
    fprintf(stderr, "md: %s\n", message);
    exit(1);
  }
}

/// Tries each pair at its nearest image, and returns the count of edges.
static int findNeighbours(void) {
  int edges = 0;
  for (int i = 0; i < atoms; ++i)
    for (int j = 0; j < atoms; ++j) {
      double square = 0;
      for (int k = 0; k < 3; ++k) {
        double offset = -side * rint((x[j][k] - x[i][k]) / side);
        square += pow(x[j][k] + offset - x[i][k], 2);
        offsets[edges][k] = (float)offset;
      }
      centres[edges] = i;
      neighbours[edges] = j;
      edges += i != j && square < cutoff * cutoff;
      require(edges < MaxEdges, "there are too many edges");
    }
  return edges;
}

#define TENSOR(data, type, rank, ...)                                          \
  &(potential_tensor){data, sizeof(data), POTENTIAL_##type, rank, {__VA_ARGS__}}

static void computeForces(potential_context *context) {
  int edges = findNeighbours();
  for (int i = 0; i < atoms; ++i)
    for (int k = 0; k < 3; ++k)
      positions[i][k] = (float)x[i][k];
  potential_tensor scalar = {&energy, sizeof(energy), POTENTIAL_F32, 0, {0}};
  potential_status status = potential_call_predict(
      context, TENSOR(positions, F32, 2, atoms, 3),
      TENSOR(species, I64, 1, atoms), TENSOR(centres, I64, 1, edges),
      TENSOR(neighbours, I64, 1, edges), TENSOR(offsets, F32, 2, edges, 3),
      &scalar, TENSOR(forces, F32, 2, atoms, 3), TENSOR(virial, F32, 2, 3, 3));
  require(status == POTENTIAL_OK, potential_get_error(context));
}

/// Returns the kinetic energy after the forces have acted for `time`.
static double kick(double time) {
  double kinetic = 0;
  for (int i = 0; i < atoms; ++i)
    for (int k = 0; k < 3; ++k) {
      v[i][k] += time * forces[i][k] / mass[i];
      kinetic += mass[i] * v[i][k] * v[i][k] / 2;
    }
  return kinetic;
}

int main(void) {
  int steps, kind;
  double dt;
  require(scanf("%d %d %lf %lf %lf", &steps, &atoms, &dt, &cutoff, &side) == 5,
          "the first line needs five numbers");
  require(atoms <= MaxAtoms, "there are too many atoms");
  require(side >= 2 * cutoff, "the cube must be twice as wide as the cutoff");
  for (int i = 0; i < atoms; ++i) {
    require(scanf("%d %lf %lf %lf %lf %lf %lf %lf", &kind, &mass[i], &x[i][0],
                  &x[i][1], &x[i][2], &v[i][0], &v[i][1], &v[i][2]) == 8,
            "each atom needs eight numbers");
    species[i] = kind;
  }
  potential_context *context;
  potential_status status = potential_create_context(NULL, &context);
  require(status == POTENTIAL_OK, potential_get_error(NULL));

  // Velocity Verlet.
  computeForces(context);
  for (int step = 0; step < steps; ++step) {
    kick(dt / 2);
    for (int i = 0; i < atoms; ++i)
      for (int k = 0; k < 3; ++k)
        x[i][k] += dt * v[i][k];
    computeForces(context);
    printf("%.9g %.9g\n", energy, kick(dt / 2));
  }
  potential_destroy_context(context);
  return 0;
}
