//===- EmulateBF16.cpp - Holds bf16 in integers ---------------------------===//

#include "ElementaryFunctions.h"
#include "nn/Codegen/Math/Passes.h"
#include "nn/Dialect/Expr.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Dialect/X86Vector/X86VectorDialect.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace mlir::nn {
#define GEN_PASS_DEF_EMULATEBF16PASS
#include "nn/Codegen/Math/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

static bool isBF16(Value value) { return getElementTypeOrSelf(value).isBF16(); }

static Type withElement(Type type, Type element) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.clone(element) : element;
}

/// Cuts an f64 to an f32 whose last bit is set if any was lost. A second
/// rounding then sees no false tie.
static Expr roundToOdd(Expr x) {
  Builder b(x.getType().getContext());
  Expr nearest = convert(x, b.getF32Type()),
       back = convert(nearest, b.getF64Type());
  Expr bits = bitsOf(nearest);
  bits = select(abs(back) > abs(x), bits - 1, bits);
  return fromBits(select(eq(back, x), bits, bits | 1), nearest);
}

/// Upstream's passes for this let a later op fold a rounding away.
static void computeInF32(Operation *op) {
  if (!(isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) ||
        isa<vector::ReductionOp, vector::FMAOp>(op)) ||
      isa<arith::BitcastOp, arith::ConstantOp, arith::SelectOp>(op))
    return;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  auto inF32 = [&](Value value) {
    return withElement(value.getType(), b.getF32Type());
  };
  if (isa<arith::TruncFOp>(op)) {
    Expr x(b, op->getOperand(0));
    if (isBF16(op->getResult(0)) && x.getElementType().isF64())
      op->setOperand(0, roundToOdd(x));
    return;
  }
  if (isa<arith::ExtFOp>(op) && getElementTypeOrSelf(op->getResult(0)).isF32())
    return;
  for (OpOperand &operand : op->getOpOperands())
    if (isBF16(operand.get()))
      operand.set(
          arith::ExtFOp::create(b, inF32(operand.get()), operand.get()));
  b.setInsertionPointAfter(op);
  for (Value result : llvm::make_filter_range(op->getResults(), isBF16)) {
    Type narrow = result.getType();
    result.setType(inF32(result));
    auto rounded = arith::TruncFOp::create(b, narrow, result);
    result.replaceAllUsesExcept(rounded, rounded);
  }
}

static void replaceByIntegers(Operation *root) {
  auto bits = IntegerType::get(root->getContext(), 16);
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](BFloat16Type) -> Type { return bits; });
  replacer.addReplacement([&](TypedAttr value) -> std::optional<Attribute> {
    if (!getElementTypeOrSelf(value.getType()).isBF16())
      return std::nullopt;
    if (auto number = dyn_cast<FloatAttr>(value))
      return IntegerAttr::get(bits, number.getValue().bitcastToAPInt());
    if (auto stored = dyn_cast<DenseResourceElementsAttr>(value))
      return DenseResourceElementsAttr::get(stored.getType().clone(bits),
                                            stored.getRawHandle());
    return cast<DenseElementsAttr>(value).bitcast(bits);
  });
  replacer.recursivelyReplaceElementsIn(root, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
  // The one instruction that takes bf16 has a bitcast for each factor.
  root->walk([](x86vector::DotBF16Op dot) {
    for (Value factor : dot->getOperands().drop_front())
      factor.setType(
          withElement(factor.getType(), BFloat16Type::get(dot.getContext())));
  });
}

namespace {
struct EmulateBF16 : nn::impl::EmulateBF16PassBase<EmulateBF16> {
  void runOnOperation() override {
    Operation *root = getOperation();
    auto find = [](Operation *op) {
      return llvm::any_of(op->getResults(), isBF16) ||
                     llvm::any_of(op->getOperands(), isBF16)
                 ? WalkResult::interrupt()
                 : WalkResult::advance();
    };
    if (!root->walk(find).wasInterrupted())
      return markAllAnalysesPreserved();
    root->walk(computeInF32);
    RewritePatternSet patterns(&getContext());
    arith::populateExpandBFloat16Patterns(patterns);
    walkAndApplyPatterns(root, std::move(patterns));
    replaceByIntegers(root);
  }
};
} // namespace
