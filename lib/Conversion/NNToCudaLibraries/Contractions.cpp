//===- Contractions.cpp - Convolutions and matmuls as library calls -------===//

#include "Selection.h"

#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

#include <algorithm>
#include <utility>

using namespace mlir;
using namespace mlir::nn;
using library::CallOp;
using library::Routine;

Expr nn::permute(Expr x, ArrayRef<int64_t> permutation) {
  return isIdentityPermutation(permutation) ? x : transpose(x, permutation);
}

static Expr callConvolution(ImplicitLocOpBuilder &b, ConvOpInterface op) {
  ConvGeometry geometry = op.getGeometry();
  bool isChannelsLast = geometry.layout == Layout::ChannelsLast;
  // cuDNN wants the filter in the layout of the images.
  auto filterOrder = llvm::to_vector(
      llvm::seq<int64_t>(static_cast<int64_t>(geometry.strides.size()) + 2));
  if (isChannelsLast)
    std::rotate(filterOrder.begin() + 1, filterOrder.begin() + 2,
                filterOrder.end());

  auto call = [&](Routine routine, Value second, Value destination) {
    return Expr(b, CallOp::create(b, destination.getType(), routine,
                                  {op->getOperand(0), second}, destination,
                                  /*transpose_lhs=*/false,
                                  /*transpose_rhs=*/false, geometry.strides,
                                  geometry.padding, geometry.dilations,
                                  geometry.groups, isChannelsLast)
                       .getResult(0));
  };
  Value result = op->getResult(0);
  if (isa<ConvFilterGradOp>(op))
    return permute(call(Routine::ConvFilterGrad, op->getOperand(1),
                        destinationFor(b, result, filterOrder)),
                   invertPermutationVector(filterOrder));
  Expr filter = permute({b, op->getOperand(1)}, filterOrder);
  return call(isa<ConvOp>(op) ? Routine::Conv : Routine::ConvInputGrad, filter,
              destinationFor(b, result));
}

/// Returns what to pass for `matrices`, and whether cuBLAS must transpose it.
/// Any permutation that is left then moves whole rows.
static std::pair<Expr, bool> takeOverTransposition(Expr matrices) {
  auto producer = matrices.getValue().getDefiningOp<TransposeOp>();
  if (!producer)
    return {matrices, false};
  SmallVector<int64_t> permutation = producer.getNormalizedPermutation();
  std::swap(permutation.end()[-2], permutation.back());
  if (permutation.back() != matrices.getRank() - 1)
    return {matrices, false};
  return {permute(matrices.wrap(producer.getInput()), permutation), true};
}

static bool onlyMoves(Operation *op) {
  return isa_and_nonnull<BroadcastOp, ReshapeOp, TransposeOp>(op);
}

/// The 16-bit type that the elements of an f32 `x` were extended from, if any.
static Type narrowTypeOf(Value x) {
  while (onlyMoves(x.getDefiningOp()))
    x = x.getDefiningOp()->getOperand(0);
  auto extension = x.getDefiningOp<arith::ExtFOp>();
  return extension && getElementTypeOrSelf(x).isF32()
             ? getElementTypeOrSelf(extension.getIn())
             : Type();
}

static Expr narrow(Expr x) {
  Operation *producer = x.getValue().getDefiningOp();
  Expr source = x.wrap(producer->getOperand(0));
  if (!onlyMoves(producer))
    return source;
  source = narrow(source);
  Operation *copy = x.getBuilder().clone(*producer);
  copy->setOperand(0, source);
  copy->getResult(0).setType(x.getTensorType().clone(source.getElementType()));
  return x.wrap(copy->getResult(0));
}

static Expr callMatmul(ImplicitLocOpBuilder &b, MatmulOp op) {
  Expr left(b, op.getLhs()), right(b, op.getRhs());
  // Tensor cores multiply such factors exactly, and sum in f32.
  if (Type type = narrowTypeOf(left); type && type == narrowTypeOf(right)) {
    left = narrow(left);
    right = narrow(right);
  }
  auto [lhs, transposeLhs] = takeOverTransposition(left);
  auto [rhs, transposeRhs] = takeOverTransposition(right);
  auto call = CallOp::create(b, Routine::Matmul, ValueRange{lhs, rhs},
                             destinationFor(b, op));
  call.setTransposeLhs(transposeLhs);
  call.setTransposeRhs(transposeRhs);
  return {b, call.getResult(0)};
}

SmallVector<Expr> nn::callContraction(ImplicitLocOpBuilder &b, Operation *op) {
  if (auto matmul = dyn_cast<MatmulOp>(op))
    return {callMatmul(b, matmul)};
  return {callConvolution(b, cast<ConvOpInterface>(op))};
}
