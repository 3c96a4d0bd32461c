//===- Linalg.cpp - Users' linalg contractions as library calls -----------===//
//
// Each is restated as an nn op between transposes, which then becomes the call.
//
//===----------------------------------------------------------------------===//

#include "Selection.h"

#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::nn;
using linalg::LinalgOp;
using LoopList = SmallVector<unsigned, 2>;

/// A longer window is more likely the image of a filter's gradient.
static constexpr int64_t kMostTaps = 11;

/// Whether `op` adds the products of two inputs to its output, and does no
/// more.
static bool sumsProducts(LinalgOp op) {
  if (!op.hasPureTensorSemantics() || op.getNumDpsInputs() != 2 ||
      op.getNumDpsInits() != 1 ||
      !llvm::all_of(op->getOperandTypes(), llvm::IsaPred<RankedTensorType>))
    return false;
  Type factor = getElementTypeOrSelf(op->getOperand(0));
  Type sum = getElementTypeOrSelf(op->getResult(0));
  if (!isa<FloatType>(factor) ||
      factor != getElementTypeOrSelf(op->getOperand(1)) ||
      (factor != sum && (!sum.isF32() || factor.isF64())))
    return false;
  Block &body = *op.getBlock();
  auto isFactor = [&](Value value, unsigned position) {
    auto extension = value.getDefiningOp<arith::ExtFOp>();
    return (extension ? extension.getIn() : value) ==
           body.getArgument(position);
  };
  auto total =
      body.getTerminator()->getOperand(0).getDefiningOp<arith::AddFOp>();
  if (!total || !llvm::is_contained(total->getOperands(), body.getArgument(2)))
    return false;
  auto product = total->getOperand(total.getLhs() == body.getArgument(2))
                     .getDefiningOp<arith::MulFOp>();
  return product &&
         ((isFactor(product.getLhs(), 0) && isFactor(product.getRhs(), 1)) ||
          (isFactor(product.getLhs(), 1) && isFactor(product.getRhs(), 0)));
}

/// The axis of `operand` that each of `loops` walks.
static SmallVector<int64_t> axesOf(LinalgOp op, unsigned operand,
                                   ArrayRef<LoopList> loops) {
  AffineMap map = op.getIndexingMapsArray()[operand];
  SmallVector<int64_t> axes;
  for (const LoopList &group : loops)
    for (unsigned loop : group)
      axes.push_back(llvm::find_if(map.getResults(),
                                   [&](AffineExpr position) {
                                     return position.isFunctionOfDim(loop);
                                   }) -
                     map.getResults().begin());
  return axes;
}

/// Replaces the nn op that gives `result` by its call.
static Expr callFor(Expr result) {
  Operation *op = result.getValue().getDefiningOp();
  Expr called = callContraction(result.getBuilder(), op).front();
  op->erase();
  return called;
}

/// `sums` has the output's axes in `order`.
static Expr addToOutput(LinalgOp op, Expr sums, ArrayRef<int64_t> order) {
  Expr start = sums.wrap(op.getDpsInits().front());
  sums = castTo(permute(sums, invertPermutationVector(order)),
                start.getTensorType().clone(sums.getElementType()));
  auto fill = start.getValue().getDefiningOp<linalg::FillOp>();
  if (!matchPattern(fill ? fill.value() : start.getValue(), m_AnyZeroFloat()))
    sums = sums + convert(start, sums.getElementType());
  return convert(sums, start.getElementType());
}

//===----------------------------------------------------------------------===//
// Matrix products
//===----------------------------------------------------------------------===//

bool nn::isLikeMatmul(LinalgOp op) {
  if (!sumsProducts(op) ||
      !llvm::all_of(op.getIndexingMapsArray(),
                    [](AffineMap map) { return map.isProjectedPermutation(); }))
    return false;
  FailureOr<linalg::ContractionDimensions> loops =
      linalg::inferContractionDims(op);
  return succeeded(loops) && !loops->m.empty() && !loops->n.empty() &&
         !loops->k.empty() &&
         loops->batch.size() + loops->m.size() + loops->n.size() +
                 loops->k.size() ==
             op.getNumLoops() &&
         op.getRank(op.getDpsInitOperand(0)) == op.getNumParallelLoops();
}

SmallVector<Expr> nn::callLinalgMatmul(ImplicitLocOpBuilder &b,
                                       Operation *root) {
  auto op = cast<LinalgOp>(root);
  auto [batch, m, n, k] = *linalg::inferContractionDims(op);
  auto matrices = [&](unsigned operand, ArrayRef<LoopList> groups) {
    Expr x = widen({b, op->getOperand(operand)});
    Shape shape;
    for (const LoopList &group : groups)
      if (!group.empty())
        shape.push_back(countAlong(x, axesOf(op, operand, group)));
    x = permute(x, axesOf(op, operand, groups));
    return std::ssize(shape) == x.getRank() ? x : reshape(x, shape);
  };
  Expr lhs = matrices(0, {batch, m, k});
  Expr rhs = matrices(1, {batch, k, n});
  Expr sums = callFor(lhs.create<MatmulOp>(lhs, rhs));
  SmallVector<int64_t> order = axesOf(op, 2, {batch, m, n});
  if (std::ssize(order) != sums.getRank())
    sums =
        reshape(sums, applyPermutation(shapeOf({b, op->getOperand(2)}), order));
  return {addToOutput(op, sums, order)};
}

//===----------------------------------------------------------------------===//
// Convolutions
//===----------------------------------------------------------------------===//

bool nn::isLikeConvolution(LinalgOp op) {
  if (!sumsProducts(op) || !linalg::isaConvolutionOpInterface(op) ||
      getElementTypeOrSelf(op->getOperand(0)) !=
          getElementTypeOrSelf(op->getResult(0)) ||
      op.hasDynamicShape())
    return false;
  FailureOr<linalg::ConvolutionDimensions> loops =
      linalg::inferConvolutionDims(op);
  if (failed(loops) || loops->batch.size() != 1 ||
      loops->inputChannel.size() != 1 || loops->outputChannel.size() != 1 ||
      !loops->depth.empty() || loops->outputImage.size() > 3 ||
      op.getNumLoops() != 3 + 2 * loops->outputImage.size())
    return false;
  // Each window must pair one position with one tap, and end with the image.
  SmallVector<int64_t> extents = op.getStaticLoopRanges();
  AffineMap map = op.getIndexingMapsArray().front();
  return map.getNumResults() == 2 + loops->outputImage.size() &&
         llvm::all_of(
             llvm::zip_equal(loops->outputImage, loops->filterLoop,
                             loops->strides, loops->dilations),
             [&](auto window) {
               auto [position, tap, stride, dilation] = window;
               int64_t axis = axesOf(op, 0, LoopList{position}).front();
               int64_t rest = op.getShape(op.getDpsInputOperand(0))[axis] - 1 -
                              (extents[position] - 1) * stride -
                              (extents[tap] - 1) * dilation;
               AffineExpr steps =
                   getAffineDimExpr(position, op.getContext()) * stride;
               AffineExpr taps =
                   getAffineDimExpr(tap, op.getContext()) * dilation;
               return llvm::is_contained({steps + taps, taps + steps},
                                         map.getResult(axis)) &&
                      dilation > 0 && extents[tap] <= kMostTaps && rest >= 0 &&
                      rest < stride;
             });
}

SmallVector<Expr> nn::callLinalgConvolution(ImplicitLocOpBuilder &b,
                                            Operation *root) {
  auto op = cast<LinalgOp>(root);
  linalg::ConvolutionDimensions loops = *linalg::inferConvolutionDims(op);
  LoopList batch(loops.batch), positions(loops.outputImage),
      taps(loops.filterLoop);
  LoopList inputs(loops.inputChannel), outputs(loops.outputChannel);
  auto geometry = ConvGeometry::get(std::ssize(positions), Layout::ChannelsLast,
                                    loops.strides, {}, loops.dilations);
  Expr image = permute({b, op->getOperand(0)},
                       axesOf(op, 0, {batch, positions, inputs}));
  Expr filter =
      permute({b, op->getOperand(1)}, axesOf(op, 1, {outputs, inputs, taps}));
  return {addToOutput(op,
                      callFor(image.create<ConvOp>(image, filter, geometry)),
                      axesOf(op, 2, {batch, positions, outputs}))};
}
