//===- GenericBuilder.cpp - Builds one generic out of several -------------===//

#include "nn/Codegen/Fusion/GenericBuilder.h"

#include "nn/Codegen/Fusion/GenericTraits.h"
#include "nn/Dialect/NN/Analysis/Extents.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::nn;
using linalg::GenericOp;

Value nn::emptyLike(OpBuilder &b, Location loc, Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  SmallVector<Value> sizes;
  for (int64_t axis = 0; axis < type.getRank(); ++axis)
    if (type.isDynamicDim(axis))
      sizes.push_back(getValueOrCreateConstantIndexOp(
          b, loc, originalExtent(b, loc, tensor, axis)));
  return tensor::EmptyOp::create(b, loc, type, sizes);
}

GenericOp nn::createCopy(OpBuilder &b, Location loc, Value source,
                         Value empty) {
  int64_t rank = cast<ShapedType>(empty.getType()).getRank();
  SmallVector<Value> inputs;
  if (isa<ShapedType>(source.getType()))
    inputs.push_back(source);
  return GenericOp::create(
      b, loc, empty.getType(), inputs, empty,
      SmallVector<AffineMap>(inputs.size() + 1, b.getMultiDimIdentityMap(rank)),
      SmallVector<utils::IteratorType>(rank, utils::IteratorType::parallel),
      [&](OpBuilder &body, Location, ValueRange elements) {
        linalg::YieldOp::create(body, loc,
                                inputs.empty() ? source : elements[0]);
      });
}

void nn::eraseDeadOps(Operation *root) {
  root->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != root && isOpTriviallyDead(op))
      op->erase();
  });
}

GenericBuilder::GenericBuilder(OpBuilder &builder, GenericOp model,
                               InlinePolicy shouldInline)
    : builder(builder), model(model), shouldInline(std::move(shouldInline)),
      body(builder.getContext()) {
  SmallVector<AffineExpr> positions;
  for (auto [loop, extent] : llvm::enumerate(staticExtents(model))) {
    positions.push_back(extent == 1
                            ? builder.getAffineConstantExpr(0)
                            : builder.getAffineDimExpr(keptLoops.size()));
    if (extent != 1)
      keptLoops.push_back(loop);
  }
  toModel = AffineMap::get(keptLoops.size(), 0, positions, model.getContext());
  body.createBlock(&region);
}

OpFoldResult GenericBuilder::extent(unsigned loop) {
  int64_t known = staticExtents(model)[keptLoops[loop]];
  if (ShapedType::isStatic(known))
    return builder.getIndexAttr(known);
  auto [tensor, axis] = extentSource(model, keptLoops[loop]);
  return originalExtent(builder, model.getLoc(), tensor, axis);
}

/// If `reshape` only adds or drops unit axes, the position in its source of
/// what `map` names in its result.
static AffineMap throughUnitReshape(Operation *reshape, AffineMap map) {
  if (!isa_and_nonnull<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(reshape))
    return {};
  auto source = cast<ShapedType>(reshape->getOperand(0).getType());
  auto result = cast<ShapedType>(reshape->getResult(0).getType());
  SmallVector<AffineExpr> moving;
  for (auto [position, extent] : llvm::zip(map.getResults(), result.getShape()))
    if (extent != 1)
      moving.push_back(position);
  if (source.getRank() - llvm::count(source.getShape(), 1) !=
      std::ssize(moving))
    return {};
  SmallVector<AffineExpr> positions;
  const AffineExpr *next = moving.begin();
  for (int64_t extent : source.getShape())
    positions.push_back(extent == 1 ? getAffineConstantExpr(0, map.getContext())
                                    : *next++);
  return AffineMap::get(map.getNumDims(), 0, positions, map.getContext());
}

Value GenericBuilder::read(Value tensor, AffineMap map) {
  if (Value element = known.lookup({tensor, map}))
    return element;
  Value element = resolve(tensor, map);
  known[{tensor, map}] = element;
  return element;
}

Value GenericBuilder::resolve(Value tensor, AffineMap map) {
  if (!isa<ShapedType>(tensor.getType()))
    return tensor;
  SplatElementsAttr splat;
  if (matchPattern(tensor, m_Constant(&splat)))
    return arith::ConstantOp::create(body, tensor.getLoc(),
                                     splat.getSplatValue<TypedAttr>());
  Operation *producer = tensor.getDefiningOp();
  if (isa_and_nonnull<linalg::FillOp>(producer) ||
      (isa_and_nonnull<tensor::FromElementsOp>(producer) &&
       producer->getNumOperands() == 1))
    return producer->getOperand(0);
  if (AffineMap inSource = throughUnitReshape(producer, map))
    return read(producer->getOperand(0), inSource);

  auto generic = dyn_cast_or_null<GenericOp>(producer);
  if (!generic || generic->getNumResults() != 1 || !isElementwise(generic) ||
      !shouldInline(generic))
    return addInput(tensor, map);
  AffineMap toLoops = inversePermutation(generic.getIndexingMapsArray().back());
  AffineMap loops = generic.getNumLoops() == 0
                        ? AffineMap::get(map.getNumDims(), 0, map.getContext())
                        : toLoops.compose(map);
  return copyBody(generic, loops, Value()).front();
}

Value GenericBuilder::addInput(Value tensor, AffineMap map) {
  inputs.push_back(tensor);
  inputMaps.push_back(map);
  return region.insertArgument(inputs.size() - 1, getElementTypeOrSelf(tensor),
                               tensor.getLoc());
}

Value GenericBuilder::readOperand(GenericOp op, OpOperand &operand,
                                  AffineMap loops) {
  AffineMap written = op.getMatchingIndexingMap(&operand);
  AffineMap map = simplifyAffineMap(written.compose(loops));
  Value tensor = operand.get();
  // Where `2 * i + k` has become `k`, the axis would now define that loop, but
  // it may be longer than the loop.
  for (unsigned axis = 0; axis < map.getNumResults(); ++axis) {
    auto loop = dyn_cast<AffineDimExpr>(map.getResult(axis));
    if (!loop || isa<AffineDimExpr>(written.getResult(axis)))
      continue;
    SmallVector<OpFoldResult> sizes =
        tensor::getMixedSizes(builder, op.getLoc(), tensor);
    sizes[axis] = extent(loop.getPosition());
    // Upstream rejects a static offset into an empty axis.
    OpFoldResult zero = builder.getIndexAttr(0);
    if (llvm::is_contained(op.getShape(&operand), 0))
      zero = getValueOrCreateConstantIndexOp(builder, op.getLoc(), zero);
    tensor = builder.createOrFold<tensor::ExtractSliceOp>(
        op.getLoc(), tensor, SmallVector<OpFoldResult>(sizes.size(), zero),
        sizes,
        SmallVector<OpFoldResult>(sizes.size(), builder.getIndexAttr(1)));
  }
  return read(tensor, map);
}

/// `currents` has the running value of each output, or null to read its init.
SmallVector<Value> GenericBuilder::copyBody(GenericOp op, AffineMap loops,
                                            ValueRange currents) {
  IRMapping mapping;
  for (auto [output, current] : llvm::zip(op.getRegionOutputArgs(), currents))
    if (current)
      mapping.map(output, current);
  for (OpOperand &operand : op->getOpOperands()) {
    BlockArgument element = op.getMatchingBlockArgument(&operand);
    if (!element.use_empty() && !mapping.contains(element))
      mapping.map(element, readOperand(op, operand, loops));
  }
  for (Operation &scalar : op.getBody()->without_terminator()) {
    auto index = dyn_cast<linalg::IndexOp>(scalar);
    if (!index) {
      body.clone(scalar, mapping);
      continue;
    }
    SmallVector<Value> counters(loops.getNumDims());
    AffineExpr position = loops.getResult(index.getDim());
    for (unsigned loop = 0; loop < counters.size(); ++loop)
      if (position.isFunctionOfDim(loop))
        counters[loop] = linalg::IndexOp::create(body, index.getLoc(), loop);
    mapping.map(
        index.getResult(),
        affine::expandAffineExpr(body, index.getLoc(), position, counters, {}));
  }
  return llvm::map_to_vector(
      op.getBody()->getTerminator()->getOperands(),
      [&](Value yielded) { return mapping.lookupOrDefault(yielded); });
}

void GenericBuilder::absorb(GenericOp op, AffineMap loops) {
  size_t first = outputs.size();
  SmallVector<Value> currents;
  for (OpOperand &output : op.getDpsInitsMutable()) {
    AffineMap map = op.getMatchingIndexingMap(&output).compose(loops);
    Value init = output.get();
    BlockArgument current =
        region.addArgument(getElementTypeOrSelf(init), op.getLoc());
    bool isPointwise = isOneToOne(map);
    if (isPointwise && !init.getDefiningOp<tensor::EmptyOp>())
      init = emptyLike(builder, op.getLoc(), init);
    currents.push_back(isPointwise ? Value() : current);
    outputs.push_back({op.getTiedOpResult(&output), init, map, current, {}});
  }
  for (auto [output, yielded] : llvm::zip(llvm::drop_begin(outputs, first),
                                          copyBody(op, loops, currents))) {
    output.yielded = yielded;
    if (isOneToOne(output.map))
      known[{output.replaced, output.map}] = yielded;
  }
  absorbed.push_back(op);
}

void GenericBuilder::dropUnneeded() {
  auto isNeeded = [&](const Output &output) {
    return !output.current.use_empty() ||
           llvm::any_of(output.replaced.getUsers(), [&](Operation *user) {
             return !llvm::is_contained(absorbed, user);
           });
  };
  if (llvm::none_of(outputs, isNeeded))
    return;
  llvm::erase_if(outputs, [&](const Output &output) {
    if (isNeeded(output))
      return false;
    region.eraseArgument(output.current.getArgNumber());
    return true;
  });
}

/// A loop needs some operand to give its extent, as in the sum of a broadcast.
void GenericBuilder::addShapeOperand() {
  SmallVector<AffineExpr> missing;
  SmallVector<OpFoldResult> extents;
  for (unsigned loop = 0; loop < keptLoops.size(); ++loop) {
    AffineExpr position = builder.getAffineDimExpr(loop);
    auto gives = [&](AffineMap map) {
      return llvm::is_contained(map.getResults(), position);
    };
    if (llvm::any_of(inputMaps, gives) ||
        llvm::any_of(outputs, [&](Output &out) { return gives(out.map); }))
      continue;
    missing.push_back(position);
    extents.push_back(extent(loop));
  }
  if (!missing.empty())
    addInput(tensor::EmptyOp::create(builder, model.getLoc(), extents,
                                     builder.getI1Type()),
             AffineMap::get(keptLoops.size(), 0, missing, model.getContext()));
}

GenericOp GenericBuilder::finish() {
  dropUnneeded();
  addShapeOperand();
  SmallVector<Value> inits, yielded;
  SmallVector<AffineMap> maps(inputMaps);
  for (const Output &output : outputs) {
    inits.push_back(output.init);
    yielded.push_back(output.yielded);
    maps.push_back(output.map);
  }
  linalg::YieldOp::create(body, model.getLoc(), yielded);
  SmallVector<utils::IteratorType> iterators;
  for (unsigned loop : keptLoops)
    iterators.push_back(model.getIteratorTypesArray()[loop]);

  auto op =
      GenericOp::create(builder, model.getLoc(), ValueRange(inits).getTypes(),
                        inputs, inits, maps, iterators);
  op.getRegion().takeBody(region);
  for (auto [output, result] : llvm::zip(outputs, op.getResults()))
    output.replaced.replaceAllUsesWith(result);
  for (GenericOp old : llvm::reverse(absorbed))
    old.erase();
  return op;
}
