//===- Softmax.cpp - Expansions of softmax and cross entropy --------------===//

#include "Expansion.h"

#include "nn/Dialect/NN/Expansions/Expansions.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace mlir::nn;

Softmax::Softmax(Expr logits, int64_t axis)
    : axis(axis), shifted(widen(logits)) {
  // Any shift gives the same result, so it needs no derivative. The maximum
  // keeps every exponential within [0, 1].
  Expr largest = reduceMax(stopGradient(shifted), axis);
  shifted = shifted - broadcastAlong(largest, shifted, axis);
  exponentials = exp(shifted);
  total = sum(exponentials, axis);
}

Expr Softmax::probabilities() const {
  return exponentials * broadcastAlong(1 / total, shifted, axis);
}

Expr Softmax::logProbabilities() const {
  return shifted - broadcastAlong(log(total), shifted, axis);
}

static Expr findIgnored(Expr labels, std::optional<int64_t> ignoreIndex) {
  if (!ignoreIndex)
    return {};
  return eq(convert(labels, labels.getBuilder().getI64Type()), *ignoreIndex);
}

/// Comparing with an iota fuses into its neighbours, in both directions, where
/// a gather would leave a scatter in the derivative.
static Expr findLabels(Expr logits, Expr labels) {
  ImplicitLocOpBuilder &builder = logits.getBuilder();
  int64_t axis = logits.getRank() - 1;
  Shape shape = shapeOf(logits);
  Type type = positionTypeFor(builder, shape[axis]);
  Expr classes = iota(builder, shape, type, axis);
  return eq(classes, broadcastAlong(convert(labels, type), logits, axis));
}

static Expr zeroRows(Expr x, Expr isZeroed) {
  if (!isZeroed)
    return x;
  if (x.getRank() > isZeroed.getRank())
    isZeroed = broadcastAlong(isZeroed, x, isZeroed.getRank());
  return select(isZeroed, 0, x);
}

CrossEntropy::CrossEntropy(ImplicitLocOpBuilder &builder, CrossEntropyOp op)
    : isIgnored(findIgnored({builder, op.getLabels()}, op.getIgnoreIndex())),
      isLabel(findLabels({builder, op.getLogits()}, {builder, op.getLabels()})),
      softmax(zeroRows({builder, op.getLogits()}, isIgnored),
              isLabel.getRank() - 1) {}

Expr CrossEntropy::zeroIgnored(Expr x) const { return zeroRows(x, isIgnored); }

template <typename OpT>
static Softmax softmaxOf(ImplicitLocOpBuilder &builder, OpT op) {
  return {Expr(builder, op.getInput()), op.getNormalizedAxis()};
}

static Results expandSoftmax(ImplicitLocOpBuilder &builder, SoftmaxOp op) {
  return {softmaxOf(builder, op).probabilities()};
}

static Results expandLogSoftmax(ImplicitLocOpBuilder &builder,
                                LogSoftmaxOp op) {
  return {softmaxOf(builder, op).logProbabilities()};
}

static Results expandCrossEntropy(ImplicitLocOpBuilder &builder,
                                  CrossEntropyOp op) {
  CrossEntropy terms(builder, op);
  const Softmax &softmax = terms.softmax;
  Expr chosen = sum(select(terms.isLabel, softmax.shifted, 0), softmax.axis);
  return {terms.zeroIgnored(log(softmax.total) - chosen)};
}

static Results expandLinalgSoftmax(ImplicitLocOpBuilder &builder,
                                   linalg::SoftmaxOp op) {
  return {Expr(builder,
               SoftmaxOp::create(builder, op.getInput(), op.getDimension()))};
}

static bool isOnTensors(linalg::SoftmaxOp op) {
  return op.hasPureTensorSemantics();
}

void nn::attachSoftmaxExpansions(MLIRContext &context) {
  attachExpansion<expandLinalgSoftmax, isOnTensors>(context);
  attachExpansion<expandSoftmax>(context);
  attachExpansion<expandLogSoftmax>(context);
  attachExpansion<expandCrossEntropy>(context);
}
