// A program is compiled where cuBLAS is installed, and run where it is not.
//
// REQUIRES: cuda-libraries
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: nn-compile %S/Inputs/square.mlir --target=cuda-sim -o libmodel.so \
// RUN:   --cudnn=always --remarks 2>&1 | FileCheck %s --check-prefix=REMARK
// RUN: %cc %s -I. -L. -Wl,-rpath,. -lmodel -o caller
// RUN: ./caller | FileCheck %s
// RUN: env NN_CUBLAS_LIBRARY=missing.so ./caller | FileCheck %s
//
// REMARK: nn.matmul goes to cuBLAS
// CHECK: 7 10 15 22

#include "model.h"

#include <stdio.h>

int main(void) {
  float values[] = {1, 2, 3, 4};
  model_tensor x = {NULL, sizeof(values), MODEL_F32, 2, {2, 2}}, y = {0};
  const model_tensor *arguments[] = {&x};
  model_tensor *results[] = {&y};
  model_context *context;
  if (model_create_context(NULL, &context) ||
      model_allocate(context, sizeof(values), &x.data) ||
      model_upload(context, x.data, values, sizeof(values)) ||
      model_call(context, "square", arguments, 1, results, 1) ||
      model_download(context, values, y.data, sizeof(values)))
    puts(model_get_error(context));
  else
    printf("%g %g %g %g\n", values[0], values[1], values[2], values[3]);
  model_destroy_context(context);
  return 0;
}
