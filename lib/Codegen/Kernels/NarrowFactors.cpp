//===- NarrowFactors.cpp - Multiply the bf16 that factors came from -------===//

#include "nn/Codegen/Fusion/GenericTraits.h"
#include "nn/Codegen/Kernels/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

namespace mlir::nn {
#define GEN_PASS_DEF_NARROWFACTORSPASS
#include "nn/Codegen/Kernels/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;
using linalg::GenericOp;

static bool isBF16(Value value) { return getElementTypeOrSelf(value).isBF16(); }

/// The tensor of which `tensor` holds only elements, moved or extended, and
/// zeros. Null if there is none.
static Value sourceOf(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  if (isa_and_nonnull<tensor::CastOp, tensor::CollapseShapeOp,
                      tensor::ExpandShapeOp, tensor::ExtractSliceOp>(op))
    return op->getOperand(0);
  if (auto pad = dyn_cast_or_null<tensor::PadOp>(op)) {
    Value filling = pad.getConstantPaddingValue();
    return filling && matchPattern(filling, m_PosZeroFloat()) ? pad.getSource()
                                                              : Value();
  }
  auto copy = dyn_cast_or_null<GenericOp>(op);
  if (!copy || copy.getNumDpsInputs() != 1 || copy.getNumResults() != 1 ||
      !isElementwise(copy) || !isa<TensorType>(copy.getInputs()[0].getType()))
    return {};
  Value element = copy.getBody()->getTerminator()->getOperand(0);
  if (auto cast = element.getDefiningOp<arith::ExtFOp>())
    element = cast.getIn();
  return element == copy.getBody()->getArgument(0) ? copy.getInputs()[0]
                                                   : Value();
}

static bool comesFromBF16(Value tensor) {
  while (tensor && !isBF16(tensor))
    tensor = sourceOf(tensor);
  return tensor != nullptr;
}

/// Repeats in bf16 the ops that lead to `tensor`.
static Value narrow(Value tensor) {
  if (isBF16(tensor))
    return tensor;
  Value source = narrow(sourceOf(tensor));
  Operation *op = tensor.getDefiningOp();
  ImplicitLocOpBuilder b(op->getLoc(), op);
  ShapedType type = cast<ShapedType>(tensor.getType()).clone(b.getBF16Type());
  if (auto copy = dyn_cast<GenericOp>(op)) {
    Value empty = tensor::EmptyOp::create(
        b, tensor::getMixedSizes(b, b.getLoc(), copy.getOutputs()[0]),
        b.getBF16Type());
    return GenericOp::create(
               b, type, source, empty, copy.getIndexingMapsArray(),
               copy.getIteratorTypesArray(),
               [](OpBuilder &body, Location loc, ValueRange elements) {
                 linalg::YieldOp::create(body, loc, elements[0]);
               })
        .getResult(0);
  }
  if (auto pad = dyn_cast<tensor::PadOp>(op))
    return tensor::PadOp::create(
        b, type, source, pad.getMixedLowPad(), pad.getMixedHighPad(),
        arith::ConstantOp::create(b, b.getZeroAttr(b.getBF16Type()))
            .getResult());
  Operation *view = b.clone(*op);
  view->setOperand(0, source);
  view->getResult(0).setType(type);
  return view->getResult(0);
}

static void narrowFactors(GenericOp op) {
  if (!isContraction(op) || !getElementTypeOrSelf(op.getResult(0)).isF32() ||
      !llvm::all_of(op.getDpsInputOperands(), [&](OpOperand *operand) {
        return !op.payloadUsesValueFromOperand(operand) ||
               comesFromBF16(operand->get());
      }))
    return;
  auto b = ImplicitLocOpBuilder::atBlockBegin(op.getLoc(), op.getBody());
  for (OpOperand *operand : op.getDpsInputOperands()) {
    BlockArgument factor = op.getMatchingBlockArgument(operand);
    if (factor.use_empty() || isBF16(factor))
      continue;
    operand->set(narrow(operand->get()));
    factor.setType(b.getBF16Type());
    auto wide = arith::ExtFOp::create(b, b.getF32Type(), factor);
    factor.replaceAllUsesExcept(wide, wide);
  }
}

namespace {
struct NarrowFactors : nn::impl::NarrowFactorsPassBase<NarrowFactors> {
  void runOnOperation() override { getOperation().walk(narrowFactors); }
};
} // namespace
