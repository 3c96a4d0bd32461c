//===- TypeInference.cpp - The result types of one op ---------------------===//

#include "nn-c/Program.h"

#include "Compiler.h"
#include "Error.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "nn/Dialect/NN/IR/ShapeRule.h"
#include "nn/Dialect/NNOps.h"
#include "nn/Execution/Compile/Nesting.h"
#include "nn/Execution/Errors.h"
#include "llvm/Support/InterleavedRange.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::capi;
using llvm::Error;

/// Returns a module that defines the operands, and ends with the op.
static std::string format(const NnOpText &op) {
  ArrayRef operands(op.operandTypes, op.operandCount);
  std::string text;
  llvm::raw_string_ostream os(text);
  for (auto [number, type] : llvm::enumerate(operands))
    os << "%" << number << " = unrealized_conversion_cast to " << type << "\n";
  os << op.head << " : (" << llvm::interleaved(operands) << ") -> ("
     << llvm::interleaved(ArrayRef(op.resultTypes, op.resultCount)) << ")\n";
  return text;
}

/// Checks what a shape rule takes for granted. The verifier would also look at
/// the results, which are still placeholders.
static LogicalResult verifyInputs(Operation *op) {
  auto isPlain = [](Type type) {
    return isa<RankedTensorType, IndexType>(type);
  };
  if (!llvm::all_of(op->getOperandTypes(), isPlain) ||
      !llvm::all_of(op->getResultTypes(), isPlain))
    return op->emitOpError("needs ranked tensors");
  NamedAttrList attributes(op->getAttrDictionary());
  return op->getName().verifyInherentAttrs(attributes,
                                           [&] { return op->emitOpError(); });
}

static LogicalResult inferTypes(Operation *op) {
  auto shaped = dyn_cast<ShapeRuleOpInterface>(op);
  if (!shaped)
    return op->emitOpError("has no shape rule");
  ShapeRule rule(op);
  if (failed(verifyInputs(op)) || failed(shaped.describeShapes(rule)))
    return failure();
  for (auto [result, described] :
       llvm::zip(op->getResults(), rule.getResults()))
    result.setType(described.getType());
  return verify(op);
}

NnError *nnInferResultTypes(const NnOpText *op, NnTextCallback callback,
                            void *userData) {
  std::vector<std::string> types;
  auto infer = [&](MLIRContext &context) -> Error {
    std::string text = format(*op);
    if (Error error = checkNesting({text, "<op>"}))
      return error;
    auto module = parseSourceString<ModuleOp>(
        text, ParserConfig(&context, /*verifyAfterParse=*/false));
    if (module && module->getBody()->empty())
      return makeError("there is no op");
    if (!module || failed(inferTypes(&module->getBody()->back())))
      return llvm::make_error<DiagnosedError>();
    for (Type type : module->getBody()->back().getResultTypes())
      llvm::raw_string_ostream(types.emplace_back()) << type;
    return Error::success();
  };
  if (NnError *error = runCompiler(ContextUse::Shared, infer)) {
    // They point into text that the caller has never seen.
    for (NnError::Entry &entry : error->entries)
      entry.locations.clear();
    return error;
  }
  for (const std::string &type : types)
    callback(type.data(), type.size(), userData);
  return nullptr;
}
