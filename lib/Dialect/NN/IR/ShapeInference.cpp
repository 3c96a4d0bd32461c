//===- ShapeInference.cpp - What follows from a shape rule ----------------===//

#include "nn/Dialect/NN/IR/ShapeRule.h"
#include "nn/Dialect/NNOps.h"
#include "nn/Runtime/Abi.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <string>

using namespace mlir;
using namespace mlir::nn;

static std::string nameResult(OpResult result) {
  if (result.getOwner()->getNumResults() == 1)
    return "result";
  return "result #" + std::to_string(result.getResultNumber());
}

ShapeRule ShapeRule::of(Operation *op) {
  ShapeRule rule(op);
  if (failed(cast<ShapeRuleOpInterface>(op).describeShapes(rule)))
    return rule;
  for (auto [result, described] : llvm::zip(op->getResults(), rule.results)) {
    auto declared = cast<RankedTensorType>(result.getType());
    for (auto [axis, extent] : llvm::enumerate(described.shape))
      if (!declared.isDynamicDim(axis) && !isa<AffineConstantExpr>(extent))
        extent =
            rule.requireEqual(rule.constant(declared.getDimSize(axis)), extent,
                              nameResult(result) + " has extent {0} on axis " +
                                  Twine(axis) + ", but the operands give {1}");
  }
  return rule;
}

/// Checks the limits that hold for every tensor of every op.
static LogicalResult verifyTensorTypes(Operation *op, StringRef kind,
                                       TypeRange types) {
  for (auto [number, anyType] : llvm::enumerate(types)) {
    auto type = dyn_cast<TensorType>(anyType);
    if (!type)
      continue;
    auto error = [&] {
      return op->emitOpError() << kind << " #" << number << " has ";
    };
    if (!type.hasRank() || cast<RankedTensorType>(type).getEncoding())
      return error() << "type " << type
                     << ", but needs a ranked tensor with no encoding";
    if (type.getRank() > NN_MAX_RANK)
      return error() << "rank " << type.getRank() << ", but the limit is "
                     << NN_MAX_RANK;
    uint64_t elements = 1;
    for (int64_t extent : type.getShape())
      elements = llvm::SaturatingMultiply<uint64_t>(
          elements, std::max<int64_t>(extent, 1));
    if (elements > ShapeRule::maxElements)
      return error() << "type " << type << ", but the limit is 2^60 elements";
  }
  return success();
}

std::string nn::fillMessage(StringRef message, ArrayRef<int64_t> values) {
  std::string filled = message.str();
  for (auto [number, value] : llvm::enumerate(values)) {
    std::string placeholder = "{" + std::to_string(number) + "}";
    std::string text =
        ShapedType::isStatic(value) ? std::to_string(value) : "?";
    for (size_t at = 0;
         (at = filled.find(placeholder, at)) != std::string::npos;)
      filled.replace(at, placeholder.size(), text);
  }
  return filled;
}

/// Fails if the types alone make `constraint` false.
static LogicalResult verifyConstraint(Operation *op,
                                      const ShapeRule::Constraint &constraint) {
  if (!isa<AffineConstantExpr>(constraint.found - constraint.bound))
    return success();
  Extents values{constraint.found, constraint.bound};
  values.append(constraint.details);
  return op->emitOpError(fillMessage(
      constraint.message, llvm::map_to_vector(values, getStaticExtent)));
}

LogicalResult nn::verifyShapes(Operation *op) {
  ShapeRule rule(op);
  if (failed(verifyTensorTypes(op, "operand", op->getOperandTypes())) ||
      failed(verifyTensorTypes(op, "result", op->getResultTypes())) ||
      failed(cast<ShapeRuleOpInterface>(op).describeShapes(rule)))
    return failure();
  for (const ShapeRule::Constraint &constraint : rule.getConstraints())
    if (failed(verifyConstraint(op, constraint)))
      return failure();

  size_t tensors =
      llvm::count_if(op->getResultTypes(), llvm::IsaPred<TensorType>);
  if (tensors != rule.getResults().size())
    return op->emitOpError() << "has " << tensors << " results, but needs "
                             << rule.getResults().size();
  for (auto [result, described] :
       llvm::zip(op->getResults(), rule.getResults())) {
    RankedTensorType expected = described.getType();
    if (getElementTypeOrSelf(result) != expected.getElementType() ||
        failed(verifyCompatibleShape(result.getType(), expected)))
      return op->emitOpError()
             << nameResult(result) << " has type " << result.getType()
             << ", but the operands give " << expected;
  }
  return success();
}

LogicalResult nn::reifyShapes(OpBuilder &builder, Operation *op,
                              ReifiedRankedShapedTypeDims &shapes) {
  ShapeRule rule = ShapeRule::of(op);
  ImplicitLocOpBuilder b(op->getLoc(), builder);
  for (auto [result, described] :
       llvm::zip(op->getResults(), rule.getResults())) {
    SmallVector<OpFoldResult> &shape = shapes.emplace_back();
    for (auto [axis, extent] : llvm::enumerate(described.shape)) {
      Index index = rule.materialize(b, extent);
      if (cast<ShapedType>(result.getType()).isDynamicDim(axis))
        shape.push_back(index.value(b));
      else
        shape.push_back(index.folded(b));
    }
  }
  return success();
}

bool nn::hasRunTimeConditions(Operation *op) {
  return !ShapeRule::of(op).getConstraints().empty();
}

void nn::inferResultTypes(OperationState &state) {
  // Rules read an op through its accessors, so they need one to exist. If it is
  // invalid it keeps its placeholders, for the verifier to reject.
  Operation *probe = Operation::create(state);
  ShapeRule rule(probe);
  if (succeeded(cast<ShapeRuleOpInterface>(probe).describeShapes(rule)))
    state.types = llvm::map_to_vector<4>(
        rule.getResults(), [](const ShapeRule::Result &result) -> Type {
          return result.getType();
        });
  probe->destroy();
}
