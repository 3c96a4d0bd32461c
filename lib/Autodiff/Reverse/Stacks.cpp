//===- Stacks.cpp - Values kept for every iteration -----------------------===//

#include "Stacks.h"

#include "nn/Dialect/Expr.h"
#include "nn/Dialect/NN/Analysis/Extents.h"
#include "nn/Dialect/NN/Transforms/Simplify.h"
#include "nn/Interfaces/DerivativeRules.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::nn;

/// Replaces `loop` with one that has more carries, and returns their results.
/// Unlike `replaceWithAdditionalYields`, this keeps the body's arguments, which
/// may be among the values being stacked.
static ResultRange appendCarries(RewriterBase &rewriter, scf::ForOp &loop,
                                 ValueRange inits,
                                 function_ref<Value(size_t, Expr)> getNext) {
  Operation *yield = loop.getBody()->getTerminator();
  ImplicitLocOpBuilder inside(loop.getLoc(), yield);
  for (auto [i, init] : llvm::enumerate(inits)) {
    Value carry = loop.getBody()->addArgument(init.getType(), loop.getLoc());
    yield->insertOperands(yield->getNumOperands(), getNext(i, {inside, carry}));
  }

  SmallVector<Value> allInits(loop.getInitArgs());
  llvm::append_range(allInits, inits);
  rewriter.setInsertionPoint(loop);
  auto extended =
      scf::ForOp::create(rewriter, loop.getLoc(), loop.getLowerBound(),
                         loop.getUpperBound(), loop.getStep(), allInits);
  extended.getRegion().takeBody(loop.getRegion());
  rewriter.replaceOp(loop, extended.getResults().drop_back(inits.size()));
  loop = extended;
  return extended.getResults().take_back(inits.size());
}

/// The shape of each of `values`, from outside `loop` where possible.
static SmallVector<Shape> materializeShapes(scf::ForOp loop,
                                            ArrayRef<Value> values) {
  ImplicitLocOpBuilder builder(loop.getLoc(), loop.getBody()->getTerminator());
  ExtentAnalysis extents;
  SmallVector<Shape> shapes(values.size());
  for (auto [value, shape] : llvm::zip_equal(values, shapes)) {
    auto type = dyn_cast<RankedTensorType>(value.getType());
    for (int64_t axis : llvm::seq(type ? type.getRank() : 0)) {
      if (type.isDynamicDim(axis))
        shape.push_back(
            extents.materialize(builder, value, axis, loop.getRegion()));
      else
        shape.push_back(builder.getIndexAttr(type.getDimSize(axis)));
    }
  }
  hoistInvariants(loop);
  return shapes;
}

/// Maps each of `extents` to the largest value that it takes in `loop`. A copy
/// of the loop finds them, and simplifies to the little that they depend on.
static IRMapping findLargest(ImplicitLocOpBuilder &builder, scf::ForOp loop,
                             ArrayRef<Value> extents) {
  IRMapping largest;
  if (extents.empty())
    return largest;
  SmallVector<Value> zeros(extents.size(),
                           constant(builder, builder.getIndexType(), 0));
  IRMapping copies;
  auto copy = cast<scf::ForOp>(builder.clone(*loop, copies));
  IRRewriter rewriter(builder);
  largest.map(extents,
              appendCarries(rewriter, copy, zeros, [&](size_t i, Expr soFar) {
                return maximum(soFar, soFar.wrap(copies.lookup(extents[i])));
              }));
  return largest;
}

static Shape substitute(Shape shape, const IRMapping &mapping) {
  for (OpFoldResult &extent : shape)
    if (auto value = dyn_cast<Value>(extent))
      extent = mapping.lookupOrDefault(value);
  return shape;
}

static Value createStack(ImplicitLocOpBuilder &builder, OpFoldResult depth,
                         const Shape &entry, const IRMapping &largest,
                         Type elementType) {
  Shape shape = substitute(entry, largest);
  bool hasGaps = shape != entry;
  shape.insert(shape.begin(), depth);
  if (elementType.isIndex())
    elementType = builder.getI64Type();
  // An outer loop may copy the whole stack, so no part of it stays undefined.
  if (hasGaps)
    return full(builder, shape, elementType, 0);
  return tensor::EmptyOp::create(builder, shape, elementType);
}

/// Where an entry of `shape` lies in a stack.
static Slice getEntry(Builder &builder, Value position, const Shape &shape) {
  OpFoldResult one = builder.getIndexAttr(1);
  Slice entry{{position}, {one}, Shape(shape.size() + 1, one)};
  entry.offsets.append(shape.size(), builder.getIndexAttr(0));
  entry.sizes.append(shape);
  return entry;
}

static Value write(Expr stack, Value position, Value value,
                   const Shape &shape) {
  Expr stored = convert(stack.wrap(value), stack.getElementType());
  if (!isa<RankedTensorType>(value.getType()))
    return stack.create<tensor::InsertOp>(stored, stack, position);
  auto [offsets, sizes, strides] =
      getEntry(stack.getBuilder(), position, shape);
  return stack.create<tensor::InsertSliceOp>(stored, stack, offsets, sizes,
                                             strides);
}

static Value read(Expr stack, Value position, Type type, const Shape &shape) {
  if (!isa<RankedTensorType>(type))
    return convert(stack.create<tensor::ExtractOp>(stack, position), type);
  auto [offsets, sizes, strides] =
      getEntry(stack.getBuilder(), position, shape);
  return convert(stack.create<tensor::ExtractSliceOp>(
                     tensorTypeOf(shape, stack.getElementType()), stack,
                     offsets, sizes, strides),
                 getElementTypeOrSelf(type));
}

IRMapping nn::stackValues(RewriterBase &rewriter, scf::ForOp &loop,
                          ArrayRef<Value> values, ImplicitLocOpBuilder &reader,
                          Value iteration) {
  // Varying extents go first, since reading the tensors takes them.
  SmallVector<Shape> valueShapes = materializeShapes(loop, values);
  SetVector<Value> stacked;
  for (const Shape &shape : valueShapes)
    for (Value extent : dynamicSizes(shape))
      if (!loop.isDefinedOutsideOfLoop(extent))
        stacked.insert(extent);
  ImplicitLocOpBuilder before(loop.getLoc(), loop);
  IRMapping largest = findLargest(before, loop, stacked.getArrayRef());
  stacked.insert_range(values);
  DenseMap<Value, Shape> shapes;
  for (auto [value, shape] : llvm::zip_equal(values, valueShapes))
    shapes[value] = shape;

  SmallVector<Value> stacks;
  for (Value value : stacked)
    stacks.push_back(
        createStack(before, getAsOpFoldResult(loop.getUpperBound()),
                    shapes[value], largest, getElementTypeOrSelf(value)));
  Value position = loop.getInductionVar();
  ResultRange filled =
      appendCarries(rewriter, loop, stacks, [&](size_t i, Expr stack) {
        return write(stack, position, stacked[i], shapes[stacked[i]]);
      });

  IRMapping saved;
  for (auto [value, stack] : llvm::zip_equal(stacked, filled))
    saved.map(value, read({reader, stack}, iteration, value.getType(),
                          substitute(shapes[value], saved)));
  return saved;
}
