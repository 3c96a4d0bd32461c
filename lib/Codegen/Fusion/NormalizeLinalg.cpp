//===- NormalizeLinalg.cpp - Fold data movement into indexing maps --------===//

#include "nn/Codegen/Fusion/GenericBuilder.h"

#include "nn/Codegen/Fusion/GenericTraits.h"
#include "nn/Codegen/Fusion/Passes.h"
#include "nn/Dialect/NN/Analysis/Extents.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

namespace mlir::nn {
#define GEN_PASS_DEF_NORMALIZELINALGPASS
#include "nn/Codegen/Fusion/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;
using linalg::GenericOp;

/// Whether the body only passes on an element, a constant or a loop counter.
static bool computesNothing(GenericOp op) {
  return llvm::all_of(op.getBody()->getOperations(),
                      llvm::IsaPred<linalg::YieldOp, linalg::IndexOp,
                                    arith::ConstantOp, arith::IndexCastOp>);
}

static void rebuild(GenericOp op) {
  if (isIrregular(op))
    return;
  OpBuilder b(op);
  GenericBuilder builder(b, op, computesNothing);
  builder.absorb(op, builder.modelLoops());
  builder.finish();
}

/// Gives the readers that need a splat in memory a generic that fills it. A
/// reduction takes its start value from a `linalg.fill` instead.
static void expandSplat(Operation *op) {
  auto type = dyn_cast<RankedTensorType>(op->getResult(0).getType());
  SplatElementsAttr splat;
  if (!type ||
      !(isa<linalg::FillOp>(op) || matchPattern(op, m_Constant(&splat))))
    return;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Value scalar =
      splat ? arith::ConstantOp::create(b, splat.getSplatValue<TypedAttr>())
            : op->getOperand(0);
  Value empty = splat ? tensor::EmptyOp::create(b, type, ValueRange())
                      : op->getOperand(1);
  Value start = linalg::FillOp::create(b, scalar, empty).getResult(0);
  op->getResult(0).replaceUsesWithIf(start, [](OpOperand &use) {
    auto user = dyn_cast<GenericOp>(use.getOwner());
    return user && user.isDpsInit(&use) && !isIrregular(user);
  });
  op->replaceAllUsesWith(createCopy(b, b.getLoc(), scalar, empty));
}

/// A dropped loop may leave a result with a dynamic extent that no loop covers.
/// The op then runs in place, so its start must be in memory.
static void storeStartsIfIrregular(GenericOp op) {
  for (OpOperand &init : op.getDpsInitsMutable())
    if (auto fill = init.get().getDefiningOp<linalg::FillOp>();
        fill && isIrregular(op)) {
      OpBuilder b(op);
      init.set(createCopy(b, fill.getLoc(), fill.value(), fill.output())
                   .getResult(0));
    }
}

namespace {
struct NormalizeLinalg : nn::impl::NormalizeLinalgPassBase<NormalizeLinalg> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    forwardExtents(function);
    function.walk([](Operation *op) {
      if (isa<arith::ConstantOp, linalg::FillOp>(op))
        expandSplat(op);
    });
    function.walk(rebuild);
    function.walk(storeStartsIfIrregular);
    eraseDeadOps(function);
  }
};
} // namespace
