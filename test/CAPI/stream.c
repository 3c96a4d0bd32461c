//===- stream.c - Queues calls on a stream of the simulated device --------===//
//
// The simulated device runs no work until the host waits for it, so an array
// that is read too early shows that a call has not waited.
//
//===----------------------------------------------------------------------===//

// REQUIRES: cuda
// RUN: nn-stream-test | FileCheck %s

#include "nn-c/Stream.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char source[] =
    "func.func @twice(%x: tensor<2xf32>) -> tensor<2xf32> {\n"
    "  %y = nn.cumsum %x : (tensor<2xf32>) -> tensor<2xf32>\n"
    "  %z = arith.addf %y, %y : tensor<2xf32>\n"
    "  return %z : tensor<2xf32>\n"
    "}\n"
    "func.func @pick(%x: tensor<2xf32>, %i: tensor<2xi32>) -> tensor<2xf32> {\n"
    "  %y = nn.gather %x, %i : (tensor<2xf32>, tensor<2xi32>) -> "
    "tensor<2xf32>\n"
    "  return %y : tensor<2xf32>\n"
    "}\n"
    "func.func @negate(%x: tensor<?xf32>) -> tensor<?xf32> {\n"
    "  %y = arith.negf %x : tensor<?xf32>\n"
    "  return %y : tensor<?xf32>\n"
    "}";

static void report(const char *what, NnError *error) {
  printf("%s: %s\n", what,
         error ? nnErrorGetDiagnostic(error, 0).message : "ok");
  nnErrorDestroy(error);
}

static void require(NnError *error) {
  if (error) {
    report("failure", error);
    exit(EXIT_FAILURE);
  }
}

static NnArray upload(void *data, NnElementKind kind) {
  NnArray host = {data, NN_TARGET_CPU, {kind, 4, 1, {2}}}, device;
  require(nnArrayCopyTo(&host, NN_TARGET_CUDA_SIM, &device));
  return device;
}

static void print(const char *what, const NnArray *array) {
  NnArray host;
  require(nnArrayCopyTo(array, NN_TARGET_CPU, &host));
  printf("%s: %g %g\n", what, ((float *)host.data)[0], ((float *)host.data)[1]);
  nnArrayFree(host.data, NN_TARGET_CPU);
}

static void *allocate(void *blocks, int64_t bytes, void **data) {
  NnArray host = {calloc(bytes, 1),
                  NN_TARGET_CPU,
                  {NN_ELEMENT_SIGNED, 1, 1, {bytes}}},
          device;
  require(nnArrayCopyTo(&host, NN_TARGET_CUDA_SIM, &device));
  free(host.data);
  ++*(int *)blocks;
  return *data = device.data;
}

static void release(void *blocks, void *data) {
  --*(int *)blocks;
  nnArrayFree(data, NN_TARGET_CUDA_SIM);
}

int main(void) {
  NnProgram *program = NULL;
  NnFunction *twice = NULL, *pick = NULL, *negate = NULL;
  NnCompileOptions options = {.target = NN_TARGET_CUDA_SIM};
  require(nnProgramParse(source, strlen(source), "queue.mlir", &program));
  require(nnFunctionCompile(program, "twice", &options, &twice));
  require(nnFunctionCompile(program, "pick", &options, &pick));
  require(nnFunctionCompile(program, "negate", &options, &negate));
  nnProgramDestroy(program);

  int blocks = 0;
  NnCudaAllocator allocator = {allocate, release, &blocks};
  NnStreamOptions where = {.target = NN_TARGET_CUDA_SIM,
                           .allocator = &allocator};
  NnStream *stream = NULL;
  require(nnStreamCreate(&where, &stream));
  float values[] = {1, 2};
  int32_t valid[] = {1, 0}, invalid[] = {1, 7};
  NnArray x = upload(values, NN_ELEMENT_FLOAT),
          y = upload(values, NN_ELEMENT_FLOAT);
  NnArray good[] = {x, upload(valid, NN_ELEMENT_SIGNED)};
  NnArray bad[] = {x, upload(invalid, NN_ELEMENT_SIGNED)};

  // The host code runs, is captured, and is replayed.
  for (int call = 0; call < 3; ++call)
    require(nnFunctionQueue(twice, stream, &x, 1, &y, 1));
  require(nnStreamAwaitChecks(stream));
  // CHECK: queued: 1 2
  print("queued", &y);
  require(nnStreamSynchronize(stream));
  // CHECK-NEXT: finished: 2 6
  print("finished", &y);
  // CHECK-NEXT: has borrowed: 1
  printf("has borrowed: %d\n", blocks > 0);

  // CHECK-NEXT: bad call: ok
  // CHECK-NEXT: the next: {{.*}}7 is out of range
  // CHECK-NEXT: the one after: ok
  // CHECK-NEXT: its checks: ok
  // CHECK-NEXT: picked: 2 1
  report("bad call", nnFunctionQueue(pick, stream, bad, 2, &y, 1));
  report("the next", nnFunctionQueue(twice, stream, &x, 1, &y, 1));
  report("the one after", nnFunctionQueue(pick, stream, good, 2, &y, 1));
  report("its checks", nnStreamAwaitChecks(stream));
  print("picked", &y);

  // CHECK-NEXT: without its function: {{.*}}7 is out of range
  require(nnFunctionQueue(pick, stream, bad, 2, &y, 1));
  nnFunctionDestroy(pick);
  report("without its function", nnStreamAwaitChecks(stream));

  // CHECK-NEXT: host array: the array for {{.*}} is not on the stream's device
  NnArray onHost = {values, NN_TARGET_CPU, x.type};
  report("host array", nnFunctionQueue(twice, stream, &onHost, 1, &y, 1));
  // CHECK-NEXT: wrong result: the array for result 0 {{.*}} must be
  report("wrong result", nnFunctionQueue(twice, stream, &x, 1, &good[1], 1));

  NnArray lent = {0};
  require(nnFunctionQueueLending(negate, stream, &x, 1, &lent, 1));
  require(nnStreamSynchronize(stream));
  // CHECK-NEXT: lent: -1 -2
  print("lent", &lent);
  nnFunctionDestroy(negate);

  nnStreamDestroy(stream);
  // CHECK-NEXT: still borrowed: 0
  printf("still borrowed: %d\n", blocks);
  nnFunctionDestroy(twice);
  void *arrays[] = {x.data, y.data, good[1].data, bad[1].data};
  for (int i = 0; i < 4; ++i)
    nnArrayFree(arrays[i], NN_TARGET_CUDA_SIM);
  return 0;
}
