//===- Checkpoints.cpp - Computing again in place of storing --------------===//
//
// The backward pass of `y = checkpoint { f(x) }` is
//
//   dx = checkpoint { again = barrier x after(dy); vjp(f, again, dy) }
//
// The barrier keeps the second run of `f` from being merged with the first.
// The new checkpoint keeps the next order from storing what this one did not.
//
//===----------------------------------------------------------------------===//

#include "Checkpoints.h"

#include "ReverseSweep.h"
#include "nn/Dialect/Expr.h"
#include "nn/Dialect/NN/Builders/Index.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

#include <algorithm>
#include <cmath>

using namespace mlir;
using namespace mlir::nn;

//===----------------------------------------------------------------------===//
// Regions
//===----------------------------------------------------------------------===//

/// Has `body` read each of `inputs` through a barrier. Integer scalars stay as
/// they are, since extents and positions must remain recognizable.
static void insertBarriers(Block &body, ArrayRef<Value> inputs,
                           ValueRange after) {
  auto builder = OpBuilder::atBlockBegin(&body);
  for (Value input : inputs) {
    if (!isa<RankedTensorType, FloatType>(input.getType()))
      continue;
    SmallVector<OpOperand *> reads;
    for (OpOperand &use : input.getUses())
      if (body.findAncestorOpInBlock(*use.getOwner()) &&
          !isa<tensor::DimOp>(use.getOwner()) &&
          !(isa<BarrierOp>(use.getOwner()) && use.getOperandNumber() != 0))
        reads.push_back(&use);
    if (reads.empty())
      continue;
    Value again = BarrierOp::create(builder, body.getParentOp()->getLoc(),
                                    input.getType(), input, after);
    for (OpOperand *read : reads)
      read->set(again);
  }
}

LogicalResult ReverseSweep::visitCheckpoint(CheckpointOp op) {
  // The activity is known for this very body, so the body becomes the second
  // run and a copy stays behind as the first.
  Region firstRun;
  IRMapping copies;
  op.getRegion().cloneInto(&firstRun, copies);
  firstRun.walk([](NormalizeGradientOp rule) { rule.setDifferentiated(true); });
  Block &body = *op.getBody();
  for (auto [argument, input] :
       llvm::zip_equal(body.getArguments(), op.getInputs()))
    argument.replaceAllUsesWith(input);
  SetVector<Value> inputs;
  getUsedValuesDefinedAbove(op.getRegion(), inputs);

  // Starting from each cotangent so far lets a slice's be added in place.
  Operation *yield = body.getTerminator();
  ImplicitLocOpBuilder inside(builder.getLoc(), yield);
  ReverseSweep sweep(differentiator, activity, inside);
  for (Value input : inputs) {
    auto [soFar, guard] = takeGuarded(input);
    // Fused into one sum, the terms of every checkpoint would wait for the
    // last.
    if (soFar && soFar.getDefiningOp<CheckpointOp>())
      soFar = BarrierOp::create(builder, soFar.getType(), soFar, ValueRange());
    sweep.addGuarded(input, {soFar, guard});
  }
  for (auto [output, cotangent] :
       llvm::zip_equal(yield->getOperands(), resultCotangents))
    sweep.add(output, cotangent);
  if (failed(sweep.run(body)))
    return failure();

  SmallVector<Guarded> sums = llvm::map_to_vector(
      inputs, [&](Value input) { return sweep.takeGuarded(input); });
  SetVector<Value> yielded;
  for (auto [cotangent, guard] : sums)
    for (Value value : {cotangent, guard})
      if (value && value.getParentBlock() == &body)
        yielded.insert(value);
  yield->setOperands(yielded.getArrayRef());
  for (Operation &step : llvm::make_early_inc_range(llvm::reverse(body)))
    if (isOpTriviallyDead(&step))
      step.erase();
  body.eraseArguments(0, body.getNumArguments());
  insertBarriers(body, inputs.getArrayRef(),
                 llvm::filter_to_vector(resultCotangents, [](Value cotangent) {
                   return cotangent != nullptr;
                 }));

  auto backward = CheckpointOp::create(
      builder, ValueRange(yielded.getArrayRef()).getTypes(), ValueRange());
  backward.getRegion().takeBody(op.getRegion());
  op.getRegion().takeBody(firstRun);
  IRMapping outside;
  outside.map(yielded, backward.getResults());
  for (auto [input, sum] : llvm::zip_equal(inputs, sums))
    addGuarded(input, {outside.lookupOrDefault(sum.value),
                       outside.lookupOrDefault(sum.guard)});
  return success();
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

/// About sqrt(`steps`), and a divisor of it if one is near: segments that are
/// all of one length have stacks of static size.
static int64_t chooseSegmentLength(int64_t steps) {
  constexpr int64_t maxCandidates = 1000;
  auto root = std::max<int64_t>(std::llround(std::sqrt(steps)), 1);
  for (int64_t length = root; length > std::max(root / 2, root - maxCandidates);
       --length)
    if (steps % length == 0)
      return length;
  return root;
}

static Index chooseSegmentLength(ImplicitLocOpBuilder &builder, Index steps) {
  if (std::optional<int64_t> known = steps.constant())
    return chooseSegmentLength(*known);
  Expr root =
      sqrt(convert({builder, steps.value(builder)}, builder.getF64Type()));
  return Index(builder, convert(root, builder.getIndexType()).getValue()) + 1;
}

static void splitIntoSegments(scf::ForOp loop) {
  loop->removeAttr(NNDialect::checkpointAttrName);
  normalize(loop);
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  Index steps(builder, loop.getUpperBound());
  Index length = chooseSegmentLength(builder, steps);
  auto segments = scf::ForOp::create(builder, loop.getLowerBound(),
                                     ceilDiv(steps, length).value(builder),
                                     loop.getStep(), loop.getInitArgs());
  loop->replaceAllUsesWith(segments);

  builder.setInsertionPointToStart(segments.getBody());
  Index first = Index(builder, segments.getInductionVar()) * length;
  bool isEven = steps.constant() && *steps.constant() % *length.constant() == 0;
  loop.setUpperBound(
      (isEven ? length : min(length, steps - first)).value(builder));
  loop.getInitArgsMutable().assign(segments.getRegionIterArgs());
  auto segment =
      CheckpointOp::create(builder, loop.getResultTypes(), ValueRange());
  scf::YieldOp::create(builder, segment.getResults());

  builder.setInsertionPointToStart(segment.getBody());
  loop->moveBefore(YieldOp::create(builder, loop.getResults()));
  builder.setInsertionPointToStart(loop.getBody());
  Value counter = loop.getInductionVar();
  Expr step = Expr(builder, counter) + Expr(builder, first.value(builder));
  counter.replaceAllUsesExcept(step, step.getValue().getDefiningOp());
}

bool nn::splitMarkedLoops(Block &block, const Activity &activity) {
  SmallVector<scf::ForOp> marked;
  block.walk([&](scf::ForOp loop) {
    if (loop->hasAttr(NNDialect::checkpointAttrName) && activity.isActive(loop))
      marked.push_back(loop);
  });
  llvm::for_each(marked, splitIntoSegments);
  return !marked.empty();
}
