//===- ReverseLoop.cpp - The backward pass of scf.for ---------------------===//
//
// The backward loop runs the forward iterations from last to first. It carries
// the cotangent of each active carry, and a running sum for each active value
// that the body captures.
//
//===----------------------------------------------------------------------===//

#include "ReverseSweep.h"

#include "Analysis/Residuals.h"
#include "Stacks.h"
#include "nn/Dialect/Expr.h"
#include "nn/Dialect/NN/Transforms/Simplify.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::nn;

void nn::normalize(scf::ForOp loop) {
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  Type index = builder.getIndexType();
  auto toIndex = [&](Value bound) -> Value {
    if (bound.getType() == index)
      return bound;
    if (loop.getUnsignedCmp())
      return builder.createOrFold<arith::IndexCastUIOp>(index, bound);
    return builder.createOrFold<arith::IndexCastOp>(index, bound);
  };
  Value zero = arith::ConstantIndexOp::create(builder, 0);
  Value one = arith::ConstantIndexOp::create(builder, 1);
  Value lower = toIndex(loop.getLowerBound());
  Value step = toIndex(loop.getStep());
  Value span = builder.createOrFold<arith::MaxSIOp>(
      builder.createOrFold<arith::SubIOp>(toIndex(loop.getUpperBound()), lower),
      zero);
  // A step must be positive, but a wrong one should not trap the process.
  Value count = builder.createOrFold<arith::CeilDivSIOp>(
      span, builder.createOrFold<arith::MaxSIOp>(step, one));

  Value counter = loop.getInductionVar();
  Type counterType = counter.getType();
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(counter.getUses()));
  counter.setType(index);
  builder.setInsertionPointToStart(loop.getBody());
  Value original = builder.createOrFold<arith::AddIOp>(
      builder.createOrFold<arith::MulIOp>(counter, step), lower);
  original = convert({builder, original}, counterType);
  for (OpOperand *use : uses)
    use->set(original);
  loop.setLowerBound(zero);
  loop.setUpperBound(count);
  loop.setStep(one);
  loop.setUnsignedCmp(false);
}

/// Whether `position` is known to differ between any two iterations.
static bool isDistinctPerIteration(OpFoldResult position, scf::ForOp loop) {
  auto value = dyn_cast<Value>(position);
  if (!value)
    return false;
  if (value == loop.getInductionVar())
    return true;
  Operation *op = value.getDefiningOp();
  if (!isa_and_present<arith::AddIOp, arith::SubIOp>(op))
    return false;
  auto shifts = [&](Value varying, Value fixed) {
    return loop.isDefinedOutsideOfLoop(fixed) &&
           isDistinctPerIteration(varying, loop);
  };
  return shifts(op->getOperand(0), op->getOperand(1)) ||
         shifts(op->getOperand(1), op->getOperand(0));
}

static bool writesNewEntry(tensor::InsertSliceOp insert, scf::ForOp loop) {
  return llvm::any_of(
      llvm::zip_equal(insert.getMixedOffsets(), insert.getMixedSizes()),
      [&](auto axis) {
        auto [offset, size] = axis;
        return isOneInteger(size) && isDistinctPerIteration(offset, loop);
      });
}

/// `next` is `sum`, which starts as zeros, plus one iteration's terms. If they
/// go to an entry that no other iteration touches, it need not be read.
static void skipReadingZeros(Value next, Value sum, scf::ForOp loop) {
  auto insert = next.getDefiningOp<tensor::InsertSliceOp>();
  if (!insert || insert.getDest() != sum || !writesNewEntry(insert, loop))
    return;
  auto addition = insert.getSource().getDefiningOp<arith::AddFOp>();
  auto entry = addition
                   ? addition.getLhs().getDefiningOp<tensor::ExtractSliceOp>()
                   : nullptr;
  if (entry && entry.getSource() == sum &&
      insert.isSameAs(entry, isEqualConstantIntOrValue))
    insert.getSourceMutable().set(addition.getRhs());
}

/// If all that `loop` does with `carry` is to fill a new entry of it on each
/// iteration, the op that does so.
static LinearRuleOpInterface findEntryWrite(scf::ForOp loop,
                                            BlockArgument carry) {
  Operation *write = loop.getTiedLoopYieldedValue(carry)->get().getDefiningOp();
  bool isEntry = false;
  if (auto insert = dyn_cast_if_present<tensor::InsertOp>(write))
    isEntry = llvm::any_of(insert.getIndices(), [&](Value position) {
      return isDistinctPerIteration(position, loop);
    });
  if (auto insert = dyn_cast_if_present<tensor::InsertSliceOp>(write))
    isEntry = writesNewEntry(insert, loop);

  auto hasOneReader = [](Value tensor) {
    return llvm::count_if(tensor.getUsers(), [](Operation *user) {
             return !isa<tensor::DimOp>(user);
           }) == 1;
  };
  if (!isEntry || write->getOperand(1) != carry || !hasOneReader(carry) ||
      !hasOneReader(write->getResult(0)))
    return nullptr;
  return cast<LinearRuleOpInterface>(write);
}

/// Whether `op` runs for each point of a kernel, where it has no memory. The
/// body of a linalg op is differentiated in a function outside the module.
static bool isInKernel(Operation *op) {
  auto function = op->getParentOfType<func::FuncOp>();
  return op->getParentOfType<linalg::LinalgOp>() ||
         op->getParentOfType<tensor::GenerateOp>() ||
         (function && !function->getParentOp());
}

/// Finds the carries that `iteration` starts with by running `loop` up to it.
static IRMapping replayUpTo(OpBuilder &builder, scf::ForOp loop,
                            Value iteration) {
  auto replay = cast<scf::ForOp>(builder.clone(*loop));
  replay.setUpperBound(iteration);
  IRMapping carries;
  carries.map(loop.getRegionIterArgs(), replay.getResults());
  return carries;
}

/// Ends the uses of the forward body's values in the backward body.
static void saveResiduals(RewriterBase &rewriter, scf::ForOp loop,
                          scf::ForOp reversed) {
  Block &forward = *loop.getBody();
  Block &backward = *reversed.getBody();
  Value counter = loop.getInductionVar();
  trimBackward(forward, backward);
  hoistInvariants(loop);
  ImplicitLocOpBuilder reader(loop.getLoc(), reversed);
  Expr last = Expr(reader, loop.getUpperBound()) - 1;
  reader.setInsertionPointToStart(&backward);
  Value iteration = last - last.wrap(reversed.getInductionVar());
  IRMapping available =
      isInKernel(loop) ? replayUpTo(reader, loop, iteration)
                       : stackValues(rewriter, loop,
                                     chooseResiduals(forward, backward, counter,
                                                     Prefer::Late),
                                     reader, iteration);
  available.map(counter, iteration);
  bindResiduals(reader, forward, backward, available);
}

LogicalResult ReverseSweep::visitLoop(scf::ForOp loop) {
  // An entry write reads its cotangent from the result's, which then need not
  // be carried, nor have the entry zeroed, unless the initial value wants one.
  SmallVector<std::pair<LinearRuleOpInterface, Value>> entryWrites;
  SmallVector<BlockArgument> carries;
  SmallVector<Value> inits;
  for (auto [init, carry, result] : llvm::zip_equal(
           loop.getInitArgs(), loop.getRegionIterArgs(), loop.getResults())) {
    Value cotangent = getCotangent(result);
    if (!cotangent && !isActive(carry))
      continue;
    LinearRuleOpInterface write = findEntryWrite(loop, carry);
    if (write && cotangent && !isActive(init)) {
      entryWrites.emplace_back(write, cotangent);
      continue;
    }
    carries.push_back(carry);
    inits.push_back(cotangent ? cotangent : zerosLike({builder, result}));
  }
  SetVector<Value> captures = findActiveCaptures(loop);
  SmallVector<Guarded> totals;
  for (Value capture : captures) {
    Value total = totals.emplace_back(takeGuarded(capture)).value;
    inits.push_back(total ? total : takeOrZeros(capture));
  }
  // The guards of those sums are carried too. Most turn out to be unused.
  size_t sumCount = inits.size();
  Value yes = constant(builder, builder.getI1Type(), 1);
  Value no = constant(builder, builder.getI1Type(), 0);
  for (auto [total, guard] : totals)
    inits.push_back(!total ? no : guard ? guard : yes);

  normalize(loop);
  auto backward = scf::ForOp::create(
      builder, loop.getLowerBound(), loop.getUpperBound(), loop.getStep(),
      inits, [](OpBuilder &, Location, Value, ValueRange) {});
  auto inside =
      ImplicitLocOpBuilder::atBlockBegin(loop.getLoc(), backward.getBody());

  ReverseSweep body(differentiator, activity, inside);
  ValueRange carried = backward.getRegionIterArgs();
  for (auto [capture, total, guard] :
       llvm::zip_first(captures, carried.drop_front(carries.size()),
                       carried.drop_front(sumCount)))
    body.addGuarded(capture, {total, guard});
  for (auto [carry, cotangent] : llvm::zip_first(carries, carried))
    body.add(loop.getTiedLoopYieldedValue(carry)->get(), cotangent);
  for (auto [write, cotangent] : entryWrites)
    body.add(write->getOperand(0),
             write.transposeOperand(inside, 0, cotangent));
  if (failed(body.run(*loop.getBody())))
    return failure();

  SmallVector<Value> next, nextGuards;
  for (auto [carry, cotangent] :
       llvm::zip_first(carries, backward.getResults())) {
    next.push_back(body.takeOrZeros(carry));
    add(loop.getTiedLoopInit(carry)->get(), cotangent);
  }
  Value runs = builder.createOrFold<arith::CmpIOp>(
      arith::CmpIPredicate::sgt, loop.getUpperBound(), loop.getLowerBound());
  for (auto [capture, total, sum, carriedGuard] : llvm::zip_first(
           captures, totals, backward.getResults().drop_front(carries.size()),
           backward.getResults().drop_front(sumCount))) {
    auto [value, guard] = body.takeGuarded(capture);
    if (!total.value)
      skipReadingZeros(value, carried[next.size()], loop);
    next.push_back(value);
    nextGuards.push_back(guard ? guard : yes);
    addGuarded(capture,
               {sum, total.orGuard(builder, guard ? carriedGuard : runs)});
  }
  next.append(nextGuards);
  scf::YieldOp::create(inside, next);

  saveResiduals(rewriter, loop, backward);
  return success();
}
