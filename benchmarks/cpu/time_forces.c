//===- time_forces.c - Times the exported potential -----------------------===//
//
// time_forces ATOMS EDGES SECONDS GRAPH FORCES prints the median seconds of a
// call, and the bytes by which the calls have raised the resident set.
//
//===----------------------------------------------------------------------===//

#include "potential.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { WarmCalls = 3, LeastCalls = 5, MostCalls = 100000 };

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/// `field` is a format for one of the sizes in /proc/self/status.
static long readBytes(const char *field) {
  FILE *file = fopen("/proc/self/status", "r");
  char line[256];
  long kibibytes = 0;
  while (fgets(line, sizeof(line), file))
    sscanf(line, field, &kibibytes);
  fclose(file);
  return 1024 * kibibytes;
}

static potential_tensor readTensor(FILE *file, int element, int64_t rows) {
  int isVector = element == POTENTIAL_F32;
  int64_t bytes = rows * (isVector ? 12 : 8);
  potential_tensor tensor = {
      malloc(bytes), bytes, element, 1 + isVector, {rows, 3}};
  if (fread(tensor.data, 1, bytes, file) != (size_t)bytes)
    exit(1);
  return tensor;
}

static int compare(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) -
         (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
  static double times[MostCalls];
  if (argc != 6)
    return 1;
  int64_t atoms = atol(argv[1]), edges = atol(argv[2]);
  FILE *file = fopen(argv[4], "rb");
  potential_tensor positions = readTensor(file, POTENTIAL_F32, atoms),
                   species = readTensor(file, POTENTIAL_I64, atoms),
                   centres = readTensor(file, POTENTIAL_I64, edges),
                   neighbours = readTensor(file, POTENTIAL_I64, edges),
                   offsets = readTensor(file, POTENTIAL_F32, edges),
                   energy = {0}, forces = {0}, virial = {0};
  fclose(file);

  long before = readBytes("VmRSS: %ld");
  potential_context *context;
  int status = potential_create_context(NULL, &context), count = -WarmCalls;
  for (double spent = 0; !status && count < MostCalls &&
                         (count < LeastCalls || spent < atof(argv[3]));
       ++count) {
    double start = now();
    status = potential_call_predict(context, &positions, &species, &centres,
                                    &neighbours, &offsets, &energy, &forces,
                                    &virial);
    if (count >= 0)
      spent += times[count] = now() - start;
  }
  if (status) {
    fprintf(stderr, "%s\n", potential_get_error(context));
    return 1;
  }
  qsort(times, count, sizeof(*times), compare);
  printf("%g %ld\n", times[count / 2], readBytes("VmHWM: %ld") - before);
  file = fopen(argv[5], "wb");
  fwrite(forces.data, 12, atoms, file);
  potential_destroy_context(context);
  return fclose(file);
}
