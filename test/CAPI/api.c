//===- api.c - Uses the compiler from C -----------------------------------===//

// RUN: nn-capi-test | FileCheck %s

#include "nn-c/Function.h"
#include "nn-c/Program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char source[] =
    "func.func @pick(%x: tensor<3xf32>, %i: tensor<?xi32>)\n"
    "    -> (tensor<?xf32>, tensor<3xf32>, tensor<f32>) {\n"
    "  %y = nn.gather %x, %i : (tensor<3xf32>, tensor<?xi32>) -> "
    "tensor<?xf32>\n"
    "  %doubled = arith.addf %x, %x : tensor<3xf32>\n"
    "  %sum = nn.sum %x : (tensor<3xf32>) -> tensor<f32>\n"
    "  return %y, %doubled, %sum : tensor<?xf32>, tensor<3xf32>, tensor<f32>\n"
    "}";

static void report(NnError *error) {
  static const char *const kinds[] = {"compile",  "run",     "option",
                                      "argument", "overlap", "interrupted"};
  if (!error) {
    puts("no error");
    return;
  }
  NnDiagnostic first = nnErrorGetDiagnostic(error, 0);
  printf("%s error", kinds[nnErrorGetKind(error)]);
  if (first.locationCount > 0)
    printf(" at %s:%u:%u", first.locations->file, first.locations->line,
           first.locations->column);
  printf(": %s\n", first.message);
  nnErrorDestroy(error);
}

static void require(NnError *error) {
  if (error) {
    report(error);
    exit(EXIT_FAILURE);
  }
}

static void printLine(const char *text, size_t size, void *file) {
  fprintf(file, "%.*s\n", (int)size, text);
}

static void testInference(void) {
  const char *operands[] = {"tensor<?x3xf32>", "tensor<3x5xf32>"};
  const char *placeholder = "tensor<f32>";
  NnOpText op = {"nn.matmul %0, %1", operands, 2, &placeholder, 1};
  // CHECK: tensor<?x5xf32>
  require(nnInferResultTypes(&op, printLine, stdout));
  operands[1] = "tensor<4x5xf32>";
  // CHECK-NEXT: compile error: 'nn.matmul' op
  report(nnInferResultTypes(&op, printLine, stdout));
}

static NnFunction *compile(void) {
  NnProgram *program = NULL;
  // CHECK-NEXT: compile error at cut.mlir:1:{{[0-9]+}}: expected
  report(nnProgramParse(source, 20, "cut.mlir", &program));
  require(nnProgramParse(source, strlen(source), "pick.mlir", &program));

  NnFunction *function = NULL;
  NnDonation donation = {.argument = 0, .result = 1};
  NnCompileOptions options = {
      .threads = -1, .donations = &donation, .donationCount = 1};
  const char *name = nnProgramGetFunctionName(program, 0);
  // CHECK-NEXT: option error: a count of threads
  report(nnFunctionCompile(program, name, &options, &function));
  options.threads = 1;
  require(nnFunctionCompile(program, name, &options, &function));
  nnProgramDestroy(program);
  return function;
}

static void testCalls(NnFunction *function) {
  float x[] = {1, 2, 3};
  int32_t indices[] = {2, 0};
  NnArray arguments[] = {
      {x, NN_TARGET_CPU, {NN_ELEMENT_FLOAT, 4, 1, {3}}},
      {indices, NN_TARGET_CPU, {NN_ELEMENT_SIGNED, 4, 1, {2}}}};
  NnArray results[3] = {0};
  require(nnFunctionCall(function, arguments, 2, results, 3));
  const float *picked = results[0].data, *sum = results[2].data;
  // CHECK-NEXT: picked 2: 3 1, x is 2 4 6, sum was 6
  printf("picked %d: %g %g, x is %g %g %g, sum was %g\n",
         (int)results[0].type.shape[0], picked[0], picked[1], x[0], x[1], x[2],
         *sum);
  nnArrayFree(results[0].data, NN_TARGET_CPU);
  nnArrayFree(results[2].data, NN_TARGET_CPU);
  memset(results, 0, sizeof(results));

  indices[1] = 7;
  // CHECK-NEXT: run error at pick.mlir:3:8: {{.*}}7
  report(nnFunctionCall(function, arguments, 2, results, 3));
  // CHECK-NEXT: argument error: {{.*}} 3 results, but there is room for 2
  report(nnFunctionCall(function, arguments, 2, results, 2));
  arguments[1].data = x + 1;
  // CHECK-NEXT: overlap error: argument 0 {{.*}} with argument 1
  report(nnFunctionCall(function, arguments, 2, results, 3));
  arguments[1].data = (char *)indices + 1;
  // CHECK-NEXT: argument error: {{.*}} is not aligned
  report(nnFunctionCall(function, arguments, 2, results, 3));
  arguments[1].type.shape[0] = -1;
  // CHECK-NEXT: argument error: {{.*}} has a negative extent
  report(nnFunctionCall(function, arguments, 2, results, 3));
  arguments[1].type.rank = 17;
  // CHECK-NEXT: argument error: {{.*}} has rank 17
  report(nnFunctionCall(function, arguments, 2, results, 3));
}

static bool stopAtThirdCheck(void *checks) { return ++*(int *)checks == 3; }

static void testInterruption(void) {
  static const char loop[] = "func.func @main(%x: f32, %n: i64) -> f32 {\n"
                             "  %c0 = arith.constant 0 : i64\n"
                             "  %c1 = arith.constant 1 : i64\n"
                             "  %y = scf.for %i = %c0 to %n step %c1 "
                             "iter_args(%a = %x) -> f32 : i64 {\n"
                             "    %b = arith.addf %a, %x : f32\n"
                             "    scf.yield %b : f32\n"
                             "  }\n"
                             "  return %y : f32\n"
                             "}";
  NnProgram *program = NULL;
  NnFunction *function = NULL;
  require(nnProgramParse(loop, strlen(loop), "loop.mlir", &program));
  require(nnFunctionCompile(program, "main", NULL, &function));
  nnProgramDestroy(program);

  float x = 2, y = 0;
  int64_t trips = INT64_MAX;
  NnArray arguments[] = {
      {&x, NN_TARGET_CPU, {NN_ELEMENT_FLOAT, 4, 0, {0}}},
      {&trips, NN_TARGET_CPU, {NN_ELEMENT_SIGNED, 8, 0, {0}}}};
  NnArray result = {.data = &y};
  int checks = 0;
  // CHECK-NEXT: interrupted error: the call was interrupted
  report(nnFunctionCallUntil(function, arguments, 2, &result, 1,
                             stopAtThirdCheck, &checks));
  trips = 4;
  require(nnFunctionCall(function, arguments, 2, &result, 1));
  // CHECK-NEXT: after 3 checks, the next call gives 10
  printf("after %d checks, the next call gives %g\n", checks, y);
  nnFunctionDestroy(function);
}

enum { LARGE = NN_FRUGAL_BYTES / sizeof(float) };

static void *allocateResult(void *memory, size_t position) {
  printf("result %zu\n", position);
  return (float *)memory + position * LARGE;
}

static void releaseArgument(void *memory, size_t position) {
  (void)memory;
  printf("argument %zu\n", position);
}

static void testFrugalCalls(void) {
  static const char sums[] = "!t = tensor<32768xf32>\n"
                             "func.func @main(%x: !t, %y: !t) -> (!t, !t) {\n"
                             "  %a = nn.cumsum %x axis = 0 : (!t) -> !t\n"
                             "  %b = nn.cumsum %y axis = 0 : (!t) -> !t\n"
                             "  return %a, %b : !t, !t\n"
                             "}";
  NnProgram *program = NULL;
  NnFunction *function = NULL;
  NnCompileOptions options = {.frugal = true};
  require(nnProgramParse(sums, strlen(sums), "sums.mlir", &program));
  require(nnFunctionCompile(program, "main", &options, &function));
  nnProgramDestroy(program);

  static float x[LARGE] = {1, 2}, y[LARGE] = {5}, memory[2][LARGE];
  NnArrayType type = {NN_ELEMENT_FLOAT, 4, 1, {LARGE}};
  NnArray arguments[] = {{x, NN_TARGET_CPU, type}, {y, NN_TARGET_CPU, type}};
  NnCallHooks hooks = {NULL, allocateResult, releaseArgument, memory};
  // CHECK-NEXT: result 0
  // CHECK-NEXT: argument 0
  // CHECK-NEXT: result 1
  // CHECK-NEXT: argument 1
  // CHECK-NEXT: 3 5
  // An array that is passed twice is in use until the second is read.
  // CHECK-NEXT: result 0
  // CHECK-NEXT: result 1
  // CHECK-NEXT: argument 0
  // CHECK-NEXT: argument 1
  // CHECK-NEXT: 3 3
  for (int call = 0; call < 2; ++call) {
    NnArray results[2] = {{.data = NULL}, {.data = NULL}};
    require(nnFunctionCallWith(function, arguments, 2, results, 2, &hooks));
    printf("%g %g\n", memory[0][LARGE - 1], memory[1][LARGE - 1]);
    arguments[1].data = x;
  }
  nnFunctionDestroy(function);
}

int main(void) {
  testInference();
  NnFunction *function = compile();
  testCalls(function);
  testInterruption();
  testFrugalCalls();
  nnFunctionDestroy(function);
  return EXIT_SUCCESS;
}
