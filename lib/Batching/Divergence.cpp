//===- Divergence.cpp - Batches loops and branches that differ by lane ----===//
//
// Masking the results alone would not do: a lane that has no business in a
// region could fail a check there, never leave a loop, or add 0 times infinity
// to a gradient. So such a lane only ever repeats work that is known to be
// valid. In a branch it stands in for the first lane that takes it, and in a
// loop that it has finished it runs its own last iteration again.
//
//===----------------------------------------------------------------------===//

#include "Batcher.h"

#include "Lanes.h"
#include "Sinking.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::nn;

/// `scf.if`, with sides that these functions build with `builder`.
static scf::IfOp buildIf(ImplicitLocOpBuilder &builder, Value condition,
                         TypeRange types,
                         function_ref<SmallVector<Value>()> onTrue,
                         function_ref<SmallVector<Value>()> onFalse) {
  auto branch = scf::IfOp::create(builder, types, condition,
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(builder, onTrue());
  builder.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(builder, onFalse());
  return branch;
}

/// Copies the ops of `block`, and returns what its terminator takes.
static SmallVector<Value> replay(OpBuilder &builder, Block &block,
                                 ValueRange arguments) {
  IRMapping copies;
  copies.map(block.getArguments(), arguments);
  for (Operation &op : block.without_terminator())
    builder.clone(op, copies);
  return llvm::map_to_vector(
      block.getTerminator()->getOperands(),
      [&](Value value) { return copies.lookupOrDefault(value); });
}

/// Writes `loop` as its first test, and a branch to a loop that tests last.
static SmallVector<Value> rotate(ImplicitLocOpBuilder &builder,
                                 scf::WhileOp loop,
                                 DenseSet<Operation *> &entered) {
  SmallVector<Value> first =
      replay(builder, *loop.getBeforeBody(), loop.getInits());
  SmallVector<Value> state(llvm::drop_begin(first));
  auto iterate = [&](OpBuilder &b, Location loc, ValueRange arguments) {
    SmallVector<Value> next = replay(
        b, *loop.getBeforeBody(), replay(b, *loop.getAfterBody(), arguments));
    scf::ConditionOp::create(b, loc, next.front(),
                             ValueRange(next).drop_front());
  };
  auto passOn = [](OpBuilder &b, Location loc, ValueRange arguments) {
    scf::YieldOp::create(b, loc, arguments);
  };
  return buildIf(
             builder, first.front(), loop.getResultTypes(),
             [&]() -> SmallVector<Value> {
               auto rotated = scf::WhileOp::create(
                   builder, loop.getResultTypes(), state, iterate, passOn);
               entered.insert(rotated);
               return rotated.getResults();
             },
             [&] { return state; })
      .getResults();
}

/// Writes `loop` as a branch to a copy that runs at least once.
static SmallVector<Value> guardEntry(ImplicitLocOpBuilder &builder,
                                     scf::ForOp loop,
                                     DenseSet<Operation *> &entered) {
  Value runs =
      arith::CmpIOp::create(builder,
                            loop.getUnsignedCmp() ? arith::CmpIPredicate::ult
                                                  : arith::CmpIPredicate::slt,
                            loop.getLowerBound(), loop.getUpperBound());
  return buildIf(
             builder, runs, loop.getResultTypes(),
             [&]() -> SmallVector<Value> {
               Operation *copy = builder.clone(*loop);
               entered.insert(copy);
               return copy->getResults();
             },
             [&]() -> SmallVector<Value> { return loop.getInitArgs(); })
      .getResults();
}

LogicalResult Batcher::runInLanes(Block &block, Expr mask) {
  llvm::SaveAndRestore<Value> live(
      liveLanes, liveLanes ? mask & mask.wrap(liveLanes) : mask);
  return run(block);
}

LogicalResult Batcher::visitDivergent(Operation *op) {
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return visitDivergentIf(branch);
  if (enteredLoops.contains(op))
    return isa<scf::ForOp>(op) ? visitDivergentFor(cast<scf::ForOp>(op))
                               : visitDivergentWhile(cast<scf::WhileOp>(op));
  return substitute(op, [&](ImplicitLocOpBuilder &lane) -> SmallVector<Value> {
    if (auto loop = dyn_cast<scf::ForOp>(op))
      return guardEntry(lane, loop, enteredLoops);
    if (auto loop = dyn_cast<scf::WhileOp>(op))
      return rotate(lane, loop, enteredLoops);
    auto choice = cast<arith::SelectOp>(op);
    return buildIf(
               lane, choice.getCondition(), choice.getType(),
               [&]() -> SmallVector<Value> { return {choice.getTrueValue()}; },
               [&]() -> SmallVector<Value> { return {choice.getFalseValue()}; })
        .getResults();
  });
}

/// Returns what `side` yields, which has a meaning only where `mask` holds.
FailureOr<SmallVector<Value>> Batcher::runSide(Block &side, Expr mask,
                                               ArrayRef<Shape> shapes) {
  Operation *yield = side.getTerminator();
  Forms results(shapes.size(), Held::Batched);
  // A shared value needs the branch, which guards its derivative.
  auto needsNoGuard = [&](Value value) {
    return isBatched(value) || isa<BlockArgument>(value) ||
           matchPattern(value, m_Constant()) ||
           !isa<FloatType>(getElementTypeOrSelf(value));
  };
  if (&side.front() == yield &&
      llvm::all_of(yield->getOperands(), needsNoGuard))
    return getAs(yield->getOperands(), results);

  SetVector<Value> captures;
  getUsedValuesDefinedAbove(*side.getParent(), captures);
  captures.remove_if([&](Value capture) { return !isBatched(capture); });
  SmallVector<Value> originals = llvm::map_to_vector(
      captures, [&](Value capture) { return get(capture); });
  llvm::SaveAndRestore<Block *> scope(divergentBlock, &side);
  LogicalResult outcome = success();
  auto runTaken = [&] {
    Value first =
        convert(toScalar(findFirstLane(mask)), builder.getIndexType());
    for (auto [capture, original] : llvm::zip_equal(captures, originals)) {
      Expr model = sliceAt({builder, original}, 0, first);
      if (isa<FloatType>(model.getElementType()))
        model = stopGradient(model);
      setBatched(capture,
                 selectLanes(mask, original, repeatForLanes(model, laneCount)));
    }
    outcome = runInLanes(side, mask);
    return succeeded(outcome) ? getAs(yield->getOperands(), results)
                              : SmallVector<Value>();
  };
  auto skip = [&] {
    SmallVector<Value> zeros;
    for (auto [type, shape] : llvm::zip_equal(yield->getOperandTypes(), shapes))
      zeros.push_back(full(builder, shape, getElementTypeOrSelf(type), 0));
    return zeros;
  };
  scf::IfOp branch =
      buildIf(builder, holdsInAnyLane(mask),
              getTypes(yield->getOperandTypes(), results), runTaken, skip);
  values.map(captures, originals);
  if (failed(outcome))
    return failure();
  return SmallVector<Value>(branch.getResults());
}

LogicalResult Batcher::visitDivergentIf(scf::IfOp branch) {
  SmallVector<Shape> shapes;
  for (OpResult result : branch.getResults()) {
    FailureOr<Shape> shape = getShape(result);
    if (failed(shape))
      return giveUpAt(branch);
    shapes.push_back(*shape);
  }
  sinkIntoSides(branch, divergentBlock,
                [&](Value value) { return isBatched(value); });

  Expr mask(builder, get(branch.getCondition()));
  FailureOr<SmallVector<Value>> onTrue =
      runSide(*branch.thenBlock(), mask, shapes);
  if (failed(onTrue) || !branch.elseBlock())
    return onTrue;
  FailureOr<SmallVector<Value>> onFalse =
      runSide(*branch.elseBlock(), ~mask, shapes);
  if (failed(onFalse))
    return failure();
  builder.setLoc(branch.getLoc());
  for (auto [result, a, b] :
       llvm::zip_equal(branch.getResults(), *onTrue, *onFalse))
    setBatched(result, selectLanes(mask, a, b));
  return success();
}

/// Carries what the next iteration takes, and then what each lane's last one
/// gave.
LogicalResult Batcher::visitDivergentFor(scf::ForOp loop) {
  Type i64 = builder.getI64Type();
  auto widened = [&](Value bound) {
    Expr x(builder, getBatched(bound));
    bool extendsWithZeros = loop.getUnsignedCmp() &&
                            x.getElementType().isInteger() &&
                            x.getElementType() != i64;
    return extendsWithZeros ? x.create<arith::ExtUIOp>(
                                  x.getTensorType().clone(i64), x.getValue())
                            : convert(x, i64);
  };
  Expr start = widened(loop.getLowerBound()), step = widened(loop.getStep());
  Expr last =
      apply<arith::DivUIOp>(widened(loop.getUpperBound()) - start - 1, step);
  Value trips =
      convert(toScalar(reduceMax(last, 0)) + 1, builder.getIndexType());

  size_t count = loop.getNumResults();
  Forms carries(count, Held::Batched);
  SmallVector<Value> inits = getAs(loop.getInitArgs(), carries);
  inits.append(SmallVector<Value>(inits));
  Value zero = constant(builder, builder.getIndexType(), 0);
  Value one = constant(builder, builder.getIndexType(), 1);
  auto batched =
      scf::ForOp::create(builder, zero, trips, one, inits,
                         [](OpBuilder &, Location, Value, ValueRange) {});
  batched->setDiscardableAttrs(loop->getDiscardableAttrDictionary());
  {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(batched.getBody());
    Expr turn(builder, extentAsTensor(builder, batched.getInductionVar(), i64));
    setBatched(loop.getInductionVar(),
               convert(start + minimum(last, turn) * step,
                       loop.getInductionVar().getType()));
    ValueRange taken = batched.getRegionIterArgs().take_front(count);
    set(loop.getRegionIterArgs(), taken, carries);
    if (failed(runInLanes(*loop.getBody(), last >= turn)))
      return failure();
    builder.setLoc(loop.getLoc());
    SmallVector<Value> given = getAs(loop.getYieldedValues(), carries), next;
    for (auto [fresh, old] : llvm::zip_equal(given, taken))
      next.push_back(selectLanes(last > turn, fresh, old));
    for (auto [fresh, old] :
         llvm::zip_equal(given, batched.getRegionIterArgs().take_back(count)))
      next.push_back(selectLanes(last >= turn, fresh, old));
    scf::YieldOp::create(builder, next);
  }
  set(loop.getResults(), batched.getResults().take_back(count), carries);
  return success();
}

/// The same for a loop that tests last, and so has no code after its test. It
/// also carries which lanes go on.
LogicalResult Batcher::visitDivergentWhile(scf::WhileOp loop) {
  size_t count = loop.getNumResults();
  Forms carries(count, Held::Batched);
  SmallVector<Value> inits = getAs(loop.getInits(), carries);
  inits.append(SmallVector<Value>(inits));
  inits.push_back(full(builder, laneCount, builder.getI1Type(), 1));
  auto batched = scf::WhileOp::create(
      builder, TypeRange(ValueRange(inits)), inits, nullptr,
      [&](OpBuilder &b, Location loc, ValueRange passed) {
        scf::YieldOp::create(b, loc, passed);
      });
  {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(batched.getBeforeBody());
    ValueRange state = batched.getBeforeArguments();
    Expr isLive(builder, state.back());
    set(loop.getBeforeArguments(), state.take_front(count), carries);
    if (failed(runInLanes(*loop.getBeforeBody(), isLive)))
      return failure();
    builder.setLoc(loop.getLoc());
    Expr goesOn =
        isLive & isLive.wrap(getBatched(loop.getConditionOp().getCondition()));
    SmallVector<Value> given = getAs(loop.getConditionOp().getArgs(), carries),
                       next;
    for (auto [position, old] : llvm::enumerate(state.drop_back()))
      next.push_back(selectLanes(position < count ? goesOn : isLive,
                                 given[position % count], old));
    next.push_back(goesOn);
    scf::ConditionOp::create(builder, holdsInAnyLane(goesOn), next);
  }
  set(loop.getResults(), batched.getResults().slice(count, count), carries);
  return success();
}
