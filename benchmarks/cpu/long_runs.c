//===- long_runs.c - Steps and compilations through the C API -------------===//
//
// long_runs.py runs this, and measures its memory at each line that it prints.
//
//===----------------------------------------------------------------------===//

#include "nn-c/Function.h"
#include "nn-c/Program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void require(NnError *error) {
  if (error) {
    fprintf(stderr, "error: %s\n", nnErrorGetDiagnostic(error, 0).message);
    exit(EXIT_FAILURE);
  }
}

/// Each `variant` is another program, so no cache can serve two.
static NnFunction *compile(long variant) {
  char source[512];
  snprintf(source, sizeof(source),
           "!t = tensor<?xf32>\n"
           "func.func @main(%%x: !t) -> !t {\n"
           "  %%y, %%d = nn.grad (%%a = %%x : !t) -> (tensor<f32>) {\n"
           "    %%t = math.tanh %%a : !t\n"
           "    %%s = nn.sum %%t : (!t) -> tensor<f32>\n"
           "    %%c = arith.constant dense<%ld.0> : tensor<f32>\n"
           "    %%l = arith.mulf %%s, %%c : tensor<f32>\n"
           "    nn.yield %%l : tensor<f32>\n"
           "  }\n"
           "  return %%d : !t\n"
           "}",
           variant);
  NnProgram *program = NULL;
  NnFunction *function = NULL;
  require(nnProgramParse(source, strlen(source), "step.mlir", &program));
  require(nnFunctionCompile(program, "main", NULL, &function));
  nnProgramDestroy(program);
  return function;
}

static void step(NnFunction *function, long number) {
  static float x[40000];
  NnArray argument = {
      x, NN_TARGET_CPU, {NN_ELEMENT_FLOAT, 4, 1, {number * 7919 % 40000}}};
  NnArray result = {0};
  require(nnFunctionCall(function, &argument, 1, &result, 1));
  nnArrayFree(result.data, NN_TARGET_CPU);
}

int main(int argc, char **argv) {
  if (argc != 4) {
    fprintf(stderr, "usage: %s steps|cycles WARM_UP COUNT\n", argv[0]);
    return EXIT_FAILURE;
  }
  NnFunction *kept = strcmp(argv[1], "steps") == 0 ? compile(1) : NULL;
  long number = 0;
  for (int phase = 2; phase < 4; ++phase) {
    for (long end = number + strtol(argv[phase], NULL, 10); number < end;
         ++number) {
      NnFunction *function = kept ? kept : compile(number + 1);
      step(function, number);
      if (!kept)
        nnFunctionDestroy(function);
    }
    puts("paused");
    fflush(stdout);
    if (getchar() == EOF)
      break;
  }
  nnFunctionDestroy(kept);
  return EXIT_SUCCESS;
}
