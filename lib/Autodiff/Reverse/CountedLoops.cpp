//===- CountedLoops.cpp - scf.while as scf.for ----------------------------===//
//
// A copy of the loop, the survey, first counts the trips. It is not active, and
// simplifies to what the condition depends on. Then
//
//   state = for count times: after(before(state))
//   results = before(state)
//
// An `scf.for` keeps the shapes it carries. So the survey also finds the
// largest extents of each tensor that may change shape, and that tensor is
// carried in a corner of one so large, along with its extents.
//
//===----------------------------------------------------------------------===//

#include "CountedLoops.h"

#include "nn/Dialect/Expr.h"
#include "nn/Dialect/NN/Analysis/Extents.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::nn;

/// Copies `block` to the builder, and returns the operands of its terminator.
static SmallVector<Value> runCopy(OpBuilder &builder, Block *block,
                                  ValueRange arguments) {
  IRMapping copies;
  copies.map(block->getArguments(), arguments);
  for (Operation &op : block->without_terminator())
    builder.clone(op, copies);
  return llvm::map_to_vector(
      block->getTerminator()->getOperands(),
      [&](Value value) { return copies.lookupOrDefault(value); });
}

/// The shape of `type`, whose dynamic extents are taken off `extents`.
static Shape takeShape(RankedTensorType type, ValueRange &extents) {
  Builder builder(type.getContext());
  Shape shape = getMixedValues(
      type.getShape(), extents.take_front(type.getNumDynamicDims()), builder);
  extents = extents.drop_front(type.getNumDynamicDims());
  return shape;
}

namespace {
class CountedLoop {
public:
  explicit CountedLoop(scf::WhileOp loop);

  /// Returns the results of the loop.
  SmallVector<Value> build();

private:
  /// Returns the trip count, then the largest values of `getExtents`.
  ValueRange survey();
  /// The dynamic extents of the tensors in `state` that may change shape.
  SmallVector<Value> getExtents(ValueRange state);
  SmallVector<Value> pack(ValueRange state, ValueRange largest);
  SmallVector<Value> unpack(ValueRange carried);
  /// Runs the first region, and returns what it passes on.
  SmallVector<Value> runBefore(ValueRange state) {
    return llvm::to_vector(
        llvm::drop_begin(runCopy(builder, loop.getBeforeBody(), state)));
  }
  Shape repeat(size_t count, int64_t value) {
    return Shape(count, builder.getIndexAttr(value));
  }

  scf::WhileOp loop;
  ImplicitLocOpBuilder builder;
  /// The positions in the state of the tensors that may change shape.
  SmallVector<unsigned> varying;
};
} // namespace

CountedLoop::CountedLoop(scf::WhileOp loop)
    : loop(loop), builder(loop.getLoc(), loop) {
  ExtentAnalysis extents;
  for (BlockArgument carry : loop.getBeforeArguments()) {
    auto type = dyn_cast<RankedTensorType>(carry.getType());
    if (type && llvm::any_of(llvm::seq(type.getRank()), [&](int64_t axis) {
          return type.isDynamicDim(axis) &&
                 !extents.isConstantAcrossIterations(loop, carry, axis);
        }))
      varying.push_back(carry.getArgNumber());
  }
}

SmallVector<Value> CountedLoop::getExtents(ValueRange state) {
  SmallVector<Value> extents;
  for (unsigned position : varying)
    extents.append(dynamicSizes(shapeOf({builder, state[position]})));
  return extents;
}

ValueRange CountedLoop::survey() {
  SmallVector<Value> findings = {constant(builder, builder.getIndexType(), 0)};
  findings.append(getExtents(loop.getInits()));
  size_t count = findings.size();
  SmallVector<Value> inits(loop.getInits());
  inits.append(findings);
  SmallVector<Type> types(loop.getResultTypes());
  types.append(count, builder.getIndexType());
  auto copy = scf::WhileOp::create(builder, types, inits, nullptr, nullptr);

  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(copy.getBeforeBody());
  ValueRange arguments = copy.getBeforeArguments();
  SmallVector<Value> passed =
      runCopy(builder, loop.getBeforeBody(), arguments.drop_back(count));
  llvm::append_range(passed, arguments.take_back(count));
  scf::ConditionOp::create(builder, passed.front(),
                           ValueRange(passed).drop_front());

  builder.setInsertionPointToStart(copy.getAfterBody());
  arguments = copy.getAfterArguments();
  SmallVector<Value> next =
      runCopy(builder, loop.getAfterBody(), arguments.drop_back(count));
  SmallVector<Value> extents = getExtents(next);
  Expr trips(builder, arguments.take_back(count).front());
  next.push_back(trips + 1);
  for (auto [extent, soFar] :
       llvm::zip_equal(extents, arguments.take_back(count - 1)))
    next.push_back(maximum(trips.wrap(extent), trips.wrap(soFar)));
  scf::YieldOp::create(builder, next);
  return copy.getResults().take_back(count);
}

SmallVector<Value> CountedLoop::pack(ValueRange state, ValueRange largest) {
  SmallVector<Value> carried(state);
  for (unsigned position : varying) {
    Expr tensor(builder, state[position]);
    Value room =
        castTo(full(builder, takeShape(tensor.getTensorType(), largest),
                    tensor.getElementType(), 0),
               tensor.getType());
    Shape shape = shapeOf(tensor);
    carried[position] = tensor.create<tensor::InsertSliceOp>(
        tensor, room, repeat(shape.size(), 0), shape, repeat(shape.size(), 1));
    carried.append(dynamicSizes(shape));
  }
  return carried;
}

SmallVector<Value> CountedLoop::unpack(ValueRange carried) {
  SmallVector<Value> state(carried.take_front(loop.getNumOperands()));
  ValueRange extents = carried.drop_front(state.size());
  for (unsigned position : varying) {
    auto type = cast<RankedTensorType>(state[position].getType());
    Shape shape = takeShape(type, extents);
    state[position] = tensor::ExtractSliceOp::create(
        builder, type, state[position], repeat(shape.size(), 0), shape,
        repeat(shape.size(), 1));
  }
  return state;
}

SmallVector<Value> CountedLoop::build() {
  ValueRange findings = survey();
  ValueRange largest = findings.drop_front();
  Value zero = constant(builder, builder.getIndexType(), 0);
  Value one = constant(builder, builder.getIndexType(), 1);
  auto counted = scf::ForOp::create(
      builder, zero, findings.front(), one, pack(loop.getInits(), largest),
      [](OpBuilder &, Location, Value, ValueRange) {});
  counted->setDiscardableAttrs(loop->getDiscardableAttrDictionary());

  builder.setInsertionPointToStart(counted.getBody());
  SmallVector<Value> next =
      runCopy(builder, loop.getAfterBody(),
              runBefore(unpack(counted.getRegionIterArgs())));
  scf::YieldOp::create(builder, pack(next, largest));

  builder.setInsertionPoint(loop);
  return runBefore(unpack(counted.getResults()));
}

static bool usesMemory(scf::WhileOp loop) {
  WalkResult outcome = loop.walk([](Operation *op) {
    return llvm::any_of(op->getOperandTypes(), llvm::IsaPred<BaseMemRefType>)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  });
  return outcome.wasInterrupted();
}

bool nn::countWhileLoops(Block &block, const Activity &activity) {
  // Inner loops wait, so that the surveys copy them as they are.
  SmallVector<scf::WhileOp> loops;
  block.walk<WalkOrder::PreOrder>([&](scf::WhileOp loop) {
    if (activity.isActive(loop) && !usesMemory(loop))
      loops.push_back(loop);
    return WalkResult::skip();
  });
  for (scf::WhileOp loop : loops) {
    loop.replaceAllUsesWith(CountedLoop(loop).build());
    loop.erase();
  }
  return !loops.empty();
}
