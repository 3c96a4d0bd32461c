//===- WidenRadialBases.cpp - Products with subnormal factors in f64 ------===//

#include "nn/Dialect/Expr.h"
#include "nn/Dialect/NN/Transforms/Passes.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/X86TargetParser.h"

namespace mlir::nn {
#define GEN_PASS_DEF_WIDENRADIALBASESPASS
#include "nn/Dialect/NN/Transforms/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

/// A basis is a few ops from its product, and a deeper search could be slow.
static constexpr int kDeepest = 12;

static bool hasSlowSubnormals(StringRef cpu) {
  if (cpu == "native")
    cpu = llvm::sys::getHostCPUName();
  return llvm::X86::parseArchX86(cpu, /*Only64Bit=*/true) !=
             llvm::X86::CK_None &&
         !cpu.starts_with("znver") && !cpu.starts_with("x86-64");
}

/// Whether `value` is a multiple, a power or a rearrangement of one that
/// `isSought`.
static bool comesFrom(Value value, function_ref<bool(Operation *)> isSought,
                      int depth = 0) {
  Operation *op = value.getDefiningOp();
  if (!op || depth == kDeepest)
    return false;
  if (isSought(op))
    return true;
  auto follows = [&](Value operand) {
    return comesFrom(operand, isSought, depth + 1);
  };
  if (isa<arith::MulFOp, arith::SelectOp, tensor::ConcatOp>(op))
    return llvm::any_of(
        llvm::SmallSetVector<Value, 4>(llvm::from_range, op->getOperands()),
        follows);
  return isa<arith::DivFOp, arith::NegFOp, math::PowFOp, math::FPowIOp,
             GatherOp, ReshapeOp, TransposeOp, tensor::CastOp,
             tensor::ExtractSliceOp>(op) &&
         follows(op->getOperand(0));
}

/// Whether `op` takes each of some centres from each of some distances.
static bool isOuterDifference(Operation *op) {
  return isa<arith::SubFOp>(op) &&
         llvm::all_of(op->getOperands(), [](Value operand) {
           return operand.getDefiningOp<BroadcastOp>();
         });
}

static bool isBasis(Operation *op) {
  return isa<math::ExpOp>(op) &&
         comesFrom(op->getOperand(0), isOuterDifference);
}

static void multiplyWidely(MatmulOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Type narrow = op.getType().getElementType();
  auto wide = [&](Value factor) {
    return convert({b, factor}, b.getF64Type());
  };
  Expr product = convert(matmul(wide(op.getLhs()), wide(op.getRhs())), narrow);
  if (op.getBias())
    product = product + broadcast({b, op.getBias()}, shapeOf(product),
                                  product.getRank() - 1);
  op.replaceAllUsesWith(castTo(product, op.getType()).getValue());
  op.erase();
}

namespace {
struct WidenRadialBases : nn::impl::WidenRadialBasesPassBase<WidenRadialBases> {
  using Base::Base;

  void runOnOperation() override {
    if (!hasSlowSubnormals(cpu))
      return;
    getOperation()->walk([](MatmulOp op) {
      if (op.getType().getElementType().isF32() &&
          (comesFrom(op.getLhs(), isBasis) || comesFrom(op.getRhs(), isBasis)))
        multiplyWidely(op);
    });
  }
};
} // namespace
