//===- own-threads.c - Kernels on the caller's threads --------------------===//

// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: nn-compile %S/Inputs/square.mlir -o libsquare.so
// RUN: %cc %s %here -lsquare -o caller
// RUN: ./caller | FileCheck %s

#include "square.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>

enum { Size = 300 };

static void runBackwards(void *tasks, square_task task, const void *captures,
                         int64_t count) {
  *(int64_t *)tasks += count;
  while (count-- > 0)
    task(captures, count);
}

static int countThreads(void) {
  DIR *threads = opendir("/proc/self/task");
  int count = 0;
  for (struct dirent *entry; (entry = readdir(threads));)
    count += entry->d_name[0] != '.';
  closedir(threads);
  return count;
}

int main(void) {
  static float values[Size * Size];
  for (int i = 0; i < Size * Size; ++i)
    values[i] = 1.0F / (float)(1 + i % 97);
  square_tensor x = {values, sizeof(values), SQUARE_F32, 2, {Size, Size}};
  square_tensor ours = {0}, theirs = {0};
  square_options options = {.threads = 3};
  square_context *context;
  int64_t tasks = 0;
  if (square_create_context(&options, &context) ||
      square_set_parallel_for(context, runBackwards, &tasks) ||
      square_call_square(context, &x, &ours))
    return 1;
  // CHECK: has tasks 1, threads 1
  printf("has tasks %d, threads %d\n", tasks > 1, countThreads());

  tasks = 0;
  if (square_set_parallel_for(context, NULL, NULL) ||
      square_call_square(context, &x, &theirs))
    return 1;
  // CHECK: has tasks 0, threads 3, same bits 1
  printf("has tasks %d, threads %d, same bits %d\n", tasks > 0, countThreads(),
         !memcmp(ours.data, theirs.data, sizeof(values)));
  square_destroy_context(context);
  return 0;
}
