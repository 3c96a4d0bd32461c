//===- Outputs.cpp - Where results go -------------------------------------===//

#include "Outputs.h"

#include "Binding.h"
#include "Inputs.h"
#include "nn/Execution/Errors.h"
#include "nn/Execution/Files.h"
#include "nn/Execution/Tensors/NumpyFiles.h"
#include "nn/Execution/Tensors/Printing.h"
#include "llvm/Support/raw_ostream.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::runner;
using llvm::Error;
using llvm::Expected;

Expected<Outputs> Outputs::open(const RunnerOptions &options,
                                const Signature &function) {
  std::string returned = llvm::join(
      llvm::map_range(function.results, std::mem_fn(&Parameter::type)), ", ");
  if (returned.empty())
    returned = "void";
  if (!options.resultType.empty() && options.resultType != returned)
    return makeError("--entry-point-result={0}, but @{1} returns {2}",
                     options.resultType, function.name, returned);

  // Where nothing has a name, no name can have been misspelt.
  bool hasNoNames = llvm::all_of(function.results, [](const Parameter &result) {
    return result.name.empty();
  });
  auto bindings =
      parseBindings("--output", options.outputs, addressesOf(function.results),
                    [&](StringRef) { return hasNoNames; });
  if (!bindings)
    return bindings.takeError();

  Outputs outputs;
  outputs.options = &options;
  outputs.function = &function;
  outputs.paths.resize(function.results.size());
  SmallVector<std::string> positional, allPaths;
  for (const Binding &binding : *bindings) {
    allPaths.push_back(binding.value);
    if (const Parameter *result = function.findResult(binding.name))
      outputs.paths[result->position] = binding.value;
    else
      positional.push_back(binding.value);
  }
  if (!positional.empty() && bindings->size() != function.results.size())
    return makeError("{0}: @{1} has {2}, but --output names {3}",
                     options.programPath, function.name,
                     countOf(function.results.size(), "result"),
                     countOf(bindings->size(), "file"));
  for (const std::string &path : positional)
    *llvm::find(outputs.paths, "") = path;

  if (!options.savePath.empty())
    allPaths.push_back(options.savePath);
  if (options.tracePath == "-")
    return makeError("--trace needs a file, not standard output");
  if (!options.tracePath.empty())
    allPaths.push_back(options.tracePath);
  if ((options.json || options.benchmarkCalls || options.listsKernels) &&
      llvm::any_of(allPaths, isStandardOutput))
    return makeError("{0} and --output=- cannot share standard output",
                     options.json ? "--json" : "a report of times");
  for (const std::string &dump :
       {options.compile.llvmPath, options.compile.assemblyPath})
    if (!dump.empty())
      allPaths.push_back(dump);
  if (Error error = checkWritable(allPaths))
    return error;
  return outputs;
}

Error Outputs::write(ArrayRef<HostTensor> results,
                     ArrayRef<FileToWrite> others) const {
  SmallVector<FileToWrite> files(others);
  for (auto [path, result] : llvm::zip_equal(paths, results))
    if (!path.empty())
      files.push_back({path, [tensor = result](raw_ostream &os) {
                         return writeNpy(os, tensor);
                       }});
  return writeFiles(files);
}

static void printBareResult(const HostTensor &scalar, StringRef type) {
  const void *data = scalar.data();
  if (type == "f32")
    llvm::outs() << *static_cast<const float *>(data) << '\n';
  else
    llvm::outs() << (type == "i32" ? *static_cast<const int32_t *>(data)
                                   : *static_cast<const int64_t *>(data))
                 << '\n';
}

Error Outputs::writeOrPrint(ArrayRef<HostTensor> results,
                            ArrayRef<FileToWrite> others) const {
  if (!options->outputs.empty())
    return write(results, others);
  for (auto [tensor, result] : llvm::zip_equal(results, function->results)) {
    if (!tensor)
      continue;
    if (options->resultType.empty())
      printTensor(llvm::outs() << getLabel(result) << ": ", tensor,
                  options->printDigits);
    else
      printBareResult(tensor, options->resultType);
  }
  return writeFiles(others);
}

std::string runner::getLabel(const Parameter &result) {
  return result.name.empty() ? "result " + std::to_string(result.position)
                             : result.name;
}
