//===- WidenContractions.cpp - Convert the factors of a product once ------===//

#include "nn/Codegen/Fusion/GenericBuilder.h"

#include "nn/Codegen/Fusion/GenericTraits.h"
#include "nn/Codegen/Kernels/Passes.h"
#include "nn/Dialect/NN/Analysis/Extents.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::nn {
#define GEN_PASS_DEF_WIDENCONTRACTIONSPASS
#include "nn/Codegen/Kernels/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;
using linalg::GenericOp;

/// Copies `tensor` to `element`s for `user`, outside the loops that it can be.
static Value extendFor(Operation *user, Value tensor, Type element) {
  Location loc = user->getLoc();
  while (auto loop = dyn_cast<scf::ForOp>(user->getParentOp())) {
    if (!loop.isDefinedOutsideOfLoop(tensor))
      break;
    user = loop;
  }
  OpBuilder b(user);
  auto type = cast<RankedTensorType>(tensor.getType());
  SmallVector<OpFoldResult> shape;
  for (int64_t axis : llvm::seq(type.getRank()))
    shape.push_back(originalExtent(b, loc, tensor, axis));
  GenericOp copy = createCopy(b, loc, tensor,
                              tensor::EmptyOp::create(b, loc, shape, element));
  Operation *yield = copy.getBody()->getTerminator();
  b.setInsertionPoint(yield);
  yield->setOperand(
      0, arith::ExtFOp::create(b, loc, element, yield->getOperand(0)));
  return copy.getResult(0);
}

static void widenFactors(GenericOp op) {
  for (arith::ExtFOp cast :
       llvm::make_early_inc_range(op.getBody()->getOps<arith::ExtFOp>())) {
    auto factor = llvm::cast<BlockArgument>(cast.getIn());
    OpOperand *operand = op.getMatchingOpOperand(factor);
    operand->set(extendFor(op, operand->get(), cast.getType()));
    factor.setType(cast.getType());
    cast.replaceAllUsesWith(factor);
    cast.erase();
  }
}

namespace {
struct WidenContractions
    : nn::impl::WidenContractionsPassBase<WidenContractions> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([&](GenericOp op) {
      if (isContraction(op) && (!keepPairs || loopsOfPairs(op).empty()))
        widenFactors(op);
    });
  }
};
} // namespace
