//===- ImageRules.cpp - Batching ops on images ----------------------------===//
//
// The lanes become more images or, where each has its own weights, more
// channels.
//
//===----------------------------------------------------------------------===//

#include "RuleSet.h"

using namespace mlir;
using namespace mlir::nn;

static constexpr int64_t kNone = Folding::none;

/// For an op whose tensors all have the images on axis 0.
template <bool ListsSizes>
static LogicalResult batchImages(Operation *op, Lanes lanes) {
  Folding folding{
      {}, SmallVector<int64_t, 2>(op->getNumResults(), 0), ListsSizes};
  folding.operandAxes.assign(
      llvm::count_if(op->getOperandTypes(), llvm::IsaPred<RankedTensorType>),
      0);
  return success(foldLanes(op, lanes, folding));
}

/// The lanes of a grid are more rows, so one image serves them all.
static LogicalResult batchSampler(SpatialTransformerSamplerOp op, Lanes lanes) {
  return success(foldLanes(op, lanes, {{kNone, 2}, {2}}) ||
                 foldLanes(op, lanes, {{0, 0}, {0}}));
}

/// With weights that differ by lane, it is left to its expansion.
static LogicalResult batchConvLstm(ConvLstmOp op, Lanes lanes) {
  Folding folding{{0, kNone, kNone}, {0, 0, 0}};
  folding.operandAxes.resize(op->getNumOperands(), 0);
  return success(foldLanes(op, lanes, folding));
}

template <typename OpT>
static LogicalResult batchShiftTaps(OpT op, Lanes lanes) {
  constexpr bool listsSizes = std::is_same_v<OpT, ShiftTapsInputGradOp>;
  int64_t channels = getChannelAxis(op.getLayout(), 4);
  return success(
      foldLanes(op, lanes, {{0}, {0}, listsSizes}) ||
      foldLanes(op, lanes, {{channels, 2, 1}, {channels}, listsSizes}));
}

static LogicalResult batchShiftWeightGrad(ShiftTapsWeightGradOp op,
                                          Lanes lanes) {
  int64_t channels = getChannelAxis(op.getLayout(), 4);
  return success(foldLanes(op, lanes, {{channels, channels, 1}, {2}}));
}

static LogicalResult batchNormalizeGradient(NormalizeGradientOp op,
                                            Lanes lanes) {
  return success(foldLanes(op, lanes, {{1}, {1}}));
}

void nn::attachImageRules(MLIRContext &context) {
  attachRule<batchImages<false>, AdaptiveAvgPoolOp, AdaptiveMaxPoolOp,
             AvgPoolOp, MaxPoolOp, PoolSelectOp,
             SpatialTransformerGridAdjointOp, SpatialTransformerGridOp,
             SpatialTransformerSamplerAdjointOp>(context);
  attachRule<batchImages<true>, AvgPoolAdjointOp, PoolArgmaxOp, PoolScatterOp>(
      context);
  attachRule<batchSampler>(context);
  attachRule<batchConvLstm>(context);
  attachRule<batchShiftTaps<ShiftTapsOp>>(context);
  attachRule<batchShiftTaps<ShiftTapsInputGradOp>>(context);
  attachRule<batchShiftWeightGrad>(context);
  attachRule<batchNormalizeGradient>(context);
}
