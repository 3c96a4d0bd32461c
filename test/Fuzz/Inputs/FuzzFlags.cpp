//===- FuzzFlags.cpp - Reads any text as the values of flags --------------===//
//
// Each line is tried as the value of each flag that has a syntax of its own.
//
//===----------------------------------------------------------------------===//

#include "Inputs.h"
#include "SmallBuffers.h"
#include "mlir/Parser/Parser.h"
#include "nn/Execution/Compile/ObjectCode.h"
#include "nn/Pipelines/Registration.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::nn;

static Signature describeFunction() {
  DialectRegistry registry;
  registerDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  auto module = parseSourceString<ModuleOp>(R"(
    func.func @main(%x: tensor<?x?xf16> {nn.name = "x"}, %i: tensor<?xi64> {nn.name = "i"},
                    %u: ui8 {nn.name = "u"}, %b: tensor<2xi1>) { return })",
                                            &context);
  return llvm::cantFail(Signature::lookup(*module, "main"));
}

static void bindInputs(ArrayRef<StringRef> values) {
  static const Signature function = describeFunction();
  RunnerOptions options;
  // Any other value names a file, which the fuzzer has no business opening.
  for (StringRef value : values)
    if (StringRef source = value.substr(value.find('=') + 1);
        source.starts_with("random:") && !value.contains('/'))
      options.inputs.push_back(value.str());
  auto inputs = runner::Inputs::open(options, &function);
  llvm::consumeError(inputs ? inputs->bind(function).takeError()
                            : inputs.takeError());
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chose the name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  allowOnlySmallBuffers();
  auto values = llvm::to_vector(
      llvm::split(llvm::toStringRef(ArrayRef(data, size)), '\n'));
  bindInputs(values);
  llvm::consumeError(
      TargetOptions::parse(values.front(), values.back(), size % 2)
          .takeError());
  llvm::consumeError(getProcessorFeatures(values.front()).takeError());
  return 0;
}
