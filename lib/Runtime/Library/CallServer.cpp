//===- CallServer.cpp - Run a library's functions for a parent ------------===//
//
// The linker takes this `main` only if it is asked for an executable.
//
//===----------------------------------------------------------------------===//

#include "nn/Runtime/CallServer.h"

#include "Program.h"
#include "Tensors.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

using namespace mlir::nn;
using namespace mlir::nn::library;

static bool serve(const CallChannel &channel, nnlib_context *context,
                  const nnlib_function &function) {
  std::vector<nnlib_tensor> arguments(function.argument_count),
      results(function.result_count);
  auto allocate = [&](int64_t bytes) {
    void *data = nullptr;
    nnlib_allocate(context, bytes, &data);
    return data;
  };
  std::vector<nnlib_tensor *> inputs, outputs;
  for (nnlib_tensor &argument : arguments) {
    NnTensor given;
    if (!channel.receive(given, allocate))
      return false;
    const nnlib_parameter &type = function.arguments[inputs.size()];
    argument = {given.data, given.capacity, type.element, type.rank, {}};
    std::copy_n(given.extents, type.rank, argument.extents);
    inputs.push_back(&argument);
  }
  for (nnlib_tensor &result : results) {
    int64_t donor = -1;
    if (!channel.receive(&donor, sizeof(donor)))
      return false;
    outputs.push_back(donor < 0 ? &result : inputs[donor]);
  }

  nnlib_call(context, function.name, inputs.data(), function.argument_count,
             outputs.data(), function.result_count);
  std::fflush(stdout);
  std::string error = nnlib_get_error(context);
  bool isOpen =
      channel.send({error.data(), static_cast<int64_t>(error.size()), {}});
  for (size_t index = 0; index < outputs.size() && error.empty(); ++index) {
    const nnlib_tensor &result = *outputs[index];
    NnTensor sent{
        result.data, getByteSize(function.results[index], result.extents), {}};
    std::copy_n(result.extents, result.rank, sent.extents);
    isOpen = isOpen && channel.send(sent);
  }
  for (const auto *tensors : {&arguments, &results})
    for (const nnlib_tensor &tensor : *tensors)
      nnlib_free(context, tensor.data);
  return isOpen;
}

int main(int argc, char **argv) {
  if (argc != 3)
    return EXIT_FAILURE;
  CallChannel channel{std::stoi(argv[1])};
  nnlib_options options{.threads = std::stoi(argv[2]), .device = 0};
  nnlib_context *context = nullptr;
  if (nnlib_create_context(&options, &context)) {
    std::fprintf(stderr, "%s\n", nnlib_get_error(nullptr));
    return EXIT_FAILURE;
  }
  int64_t position = 0;
  while (channel.receive(&position, sizeof(position)) &&
         serve(channel, context, nnLibraryDescription.functions[position]))
    ;
  nnlib_destroy_context(context);
}
