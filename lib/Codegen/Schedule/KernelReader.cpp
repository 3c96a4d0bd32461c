//===- KernelReader.cpp - From a kernel's linalg ops to a nest ------------===//

#include "nn/Codegen/Schedule/KernelReader.h"

#include "nn/Codegen/Fusion/GenericTraits.h"
#include "nn/Codegen/Schedule/Point.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

#include <numeric>

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::schedule;
using linalg::GenericOp;
using View = KernelReader::View;

static Index asExtent(Index index) {
  return index.within(0, std::numeric_limits<int64_t>::max());
}

static void setDenseStrides(View &view) {
  Index stride = 1;
  view.access.strides.resize(view.extents.size());
  for (size_t axis : llvm::reverse(llvm::seq(view.extents.size()))) {
    view.access.strides[axis] = stride;
    stride = stride * view.extents[axis];
  }
}

KernelReader::KernelReader(Emitter &emitter, func::FuncOp kernel,
                           ValueRange operands)
    : emitter(emitter), kernel(kernel) {
  ImplicitLocOpBuilder &b = emitter.b;
  for (auto [argument, operand] : llvm::zip(kernel.getArguments(), operands)) {
    auto type = dyn_cast<MemRefType>(operand.getType());
    if (!type) {
      emitter.scalars.map(argument, operand);
      continue;
    }
    View view{{emitter.storageOf(operand), type.getElementType(), 0, {}}, {}};
    for (OpFoldResult extent : memref::getMixedSizes(b, b.getLoc(), operand))
      view.extents.push_back(asExtent(Index(b, extent)));
    setDenseStrides(view);
    views[argument] = view;
  }
}

Index KernelReader::indexOf(OpFoldResult scalar) {
  if (std::optional<int64_t> known = getConstantIntValue(scalar))
    return *known;
  return {emitter.b, emitter.scalars.lookup(cast<Value>(scalar))};
}

View KernelReader::sliceOf(const View &whole,
                           OffsetSizeAndStrideOpInterface slice,
                           const llvm::SmallBitVector &dropped) {
  View view{
      {whole.access.storage, whole.access.element, whole.access.offset, {}},
      {}};
  for (auto [axis, stride, offset, extent, step] :
       llvm::enumerate(whole.access.strides, slice.getMixedOffsets(),
                       slice.getMixedSizes(), slice.getMixedStrides())) {
    view.access.offset = view.access.offset + indexOf(offset) * stride;
    if (dropped.test(axis))
      continue;
    view.access.strides.push_back(indexOf(step) * stride);
    view.extents.push_back(asExtent(indexOf(extent)));
  }
  return view;
}

View KernelReader::viewOf(Value tensor) {
  if (auto known = views.find(tensor); known != views.end())
    return known->second;
  Operation *producer = tensor.getDefiningOp();
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(producer))
    return sliceOf(viewOf(slice.getSource()), slice, slice.getDroppedDims());
  if (auto update = dyn_cast<DestinationStyleOpInterface>(producer))
    return viewOf(update.getTiedOpOperand(cast<OpResult>(tensor))->get());
  View shapeOnly;
  for (OpFoldResult extent : cast<tensor::EmptyOp>(producer).getMixedSizes())
    shapeOnly.extents.push_back(asExtent(indexOf(extent)));
  shapeOnly.access.strides.resize(shapeOnly.extents.size());
  return shapeOnly;
}

View KernelReader::readableViewOf(Value tensor) {
  View view = viewOf(tensor);
  if (!view.access.storage) {
    // The strides are zero, so one undefined element stands for all.
    view.access.element = getElementTypeOrSelf(tensor);
    view.access.storage = emitter.scratch(view.access.element, 1);
  }
  return view;
}

SmallVector<View> KernelReader::destinationsOf(Value result) {
  SmallVector<View> destinations;
  for (OpOperand &use : result.getUses()) {
    if (isa<func::ReturnOp>(use.getOwner()))
      destinations.push_back(viewOf(kernel.getArguments().take_back(
          kernel.getNumResults())[use.getOperandNumber()]));
    else if (auto insert = dyn_cast<tensor::InsertSliceOp>(use.getOwner()))
      destinations.push_back(
          sliceOf(viewOf(insert.getDest()), insert, insert.getDroppedDims()));
  }
  return destinations;
}

Access schedule::byLoops(const Access &byAxes, AffineMap map) {
  auto addressAt = [&](ArrayRef<int64_t> point, ArrayRef<int64_t> origin) {
    Index sum = 0;
    for (auto [there, here, stride] :
         llvm::zip_equal(map.compose(point), origin, byAxes.strides))
      sum = sum + (there - here) * stride;
    return sum;
  };
  SmallVector<int64_t> point(map.getNumDims(), 0);
  SmallVector<int64_t> origin = map.compose(point);
  Access access{byAxes.storage,
                byAxes.element,
                byAxes.offset +
                    addressAt(point, SmallVector<int64_t>(origin.size(), 0)),
                {}};
  for (int64_t &coordinate : point) {
    coordinate = 1;
    access.strides.push_back(addressAt(point, origin));
    coordinate = 0;
  }
  return access;
}

/// Binds what the body of `op` takes from outside the kernel.
void KernelReader::readOperands(GenericOp op, AffineMap loops, Stage &stage) {
  for (OpOperand &operand : op->getOpOperands()) {
    BlockArgument element = op.getMatchingBlockArgument(&operand);
    if (element.use_empty() || (op.isDpsInit(&operand) && !isIrregular(op)) ||
        operand.get().getDefiningOp<GenericOp>())
      continue;
    if (!isa<TensorType>(operand.get().getType())) {
      element.replaceAllUsesWith(operand.get());
      continue;
    }
    stage.reads.push_back(
        {element, byLoops(readableViewOf(operand.get()).access,
                          op.getMatchingIndexingMap(&operand).compose(loops))});
  }
  op.walk([&](linalg::IndexOp index) {
    Access counter{{}, index.getType(), 0, {1}};
    stage.reads.push_back(
        {index, byLoops(counter, loops.getSubMap(index.getDim()))});
  });
  visitUsedValuesDefinedAbove(op.getRegion(), [&](OpOperand *use) {
    if (!isa<TensorType>(use->get().getType()))
      return;
    View view = readableViewOf(use->get());
    emitter.gathered[use->get()] = view.access;
    emitter.gatheredExtents[use->get()] = view.extents;
  });
}

void KernelReader::addWrites(Value result, Value value, AffineMap map,
                             Stage &stage) {
  for (const View &destination : destinationsOf(result))
    stage.writes.push_back({value, byLoops(destination.access, map)});
}

static bool isNeutral(Value start, Operation *combiner) {
  TypedAttr constant;
  return combiner && matchPattern(start, m_Constant(&constant)) &&
         constant == arith::getNeutralElement(combiner);
}

Accumulator KernelReader::readAccumulator(GenericOp op, OpOperand &output,
                                          AffineMap map, Nest &nest) {
  Accumulator accumulator;
  accumulator.current = op.getMatchingBlockArgument(&output);
  accumulator.next = op.getMatchingYieldValue(&output)->get();
  Operation *combiner = isAssociative(op) ? combinerOf(op, output) : nullptr;
  if (combiner) {
    accumulator.combiner = linalg::getCombinerOpKind(combiner);
    accumulator.next = contributionOf(op, output);
  }
  if (auto fill = output.get().getDefiningOp<linalg::FillOp>()) {
    if (!isNeutral(fill.value(), combiner))
      accumulator.initial = fill.value();
  } else {
    accumulator.initial = accumulator.current;
    nest.finish.reads.push_back(
        {accumulator.initial,
         byLoops(readableViewOf(output.get()).access, map)});
  }
  Value result = op.getTiedOpResult(&output);
  accumulator.totals.push_back(result);
  for (OpOperand &use : result.getUses())
    if (auto epilogue = dyn_cast<GenericOp>(use.getOwner()))
      accumulator.totals.push_back(epilogue.getMatchingBlockArgument(&use));
  addWrites(result, result, map, nest.finish);
  return accumulator;
}

bool KernelReader::hasRows() { return find<GenericOp>()->hasAttr(kRowRank); }

bool KernelReader::isContraction() {
  return nn::isContraction(*kernel.getOps<GenericOp>().begin());
}

static Index product(ArrayRef<Index> extents) {
  return std::accumulate(extents.begin(), extents.end(), Index(1),
                         std::multiplies());
}

Lines KernelReader::readLines(Operation *op, int64_t axis) {
  View result = destinationsOf(op->getResult(0)).front();
  ArrayRef<Index> shape = result.extents;
  return {readableViewOf(op->getOperand(0)).access, result.access,
          product(shape.take_front(axis)), shape[axis],
          product(shape.drop_front(axis + 1))};
}

static vector::CombiningKind combiningKindOf(Operation *op) {
  using enum vector::CombiningKind;
  bool isFloat = isa<FloatType>(getElementTypeOrSelf(op->getResult(0)));
  if (isa<CummaxOp, ScatterMaxOp>(op))
    return isFloat ? MAXIMUMF : MAXSI;
  if (isa<ScatterMinOp>(op))
    return isFloat ? MINIMUMF : MINSI;
  return ADD;
}

std::optional<Lines> KernelReader::readRunningReduction() {
  auto read = [&](auto op) {
    Lines lines = readLines(op, op.getNormalizedAxis());
    lines.kind = combiningKindOf(op);
    lines.isReversed = op.getReverse();
    if (op->getNumOperands() == 2)
      lines.factors = readableViewOf(op->getOperand(1)).access;
    return lines;
  };
  if (auto sums = find<CumsumOp>())
    return read(sums);
  if (auto maxima = find<CummaxOp>())
    return read(maxima);
  return std::nullopt;
}

std::optional<Matrices> KernelReader::readMatrices() {
  auto ops = kernel.getOps();
  auto op = llvm::find_if(ops, [](Operation &each) {
    return isa<CholeskyOp, LuOp, SolveTriangularOp>(each);
  });
  if (op == ops.end())
    return std::nullopt;
  View matrix = readableViewOf(op->getOperand(0));
  Matrices matrices{&*op,
                    product(ArrayRef(matrix.extents).drop_back(2)),
                    matrix.extents.back(),
                    matrix.access,
                    {}};
  for (Value result : op->getResults())
    matrices.results.push_back(
        result.use_empty() ? Access() : destinationsOf(result).front().access);
  if (op->getNumOperands() == 2) {
    View rhs = readableViewOf(op->getOperand(1));
    matrices.rhs = rhs.access;
    matrices.columns = rhs.extents.back();
  }
  return matrices;
}

Lines KernelReader::read(SortOp op) {
  return readLines(op, op.getType().getRank() - 1);
}

Spectra KernelReader::read(FftOp op) {
  int64_t axis = op.getAxis(), resultParts = op.getToReal() ? 1 : 2;
  int64_t given = op.getInput().getType().getDimSize(axis);
  Lines lines = readLines(op, axis);
  lines.length = given;
  lines.inner = floorDiv(lines.inner, resultParts);
  return {lines,
          op.getLength() ? *getConstantIntValue(op.getLength()) : given,
          op.getType().getDimSize(axis),
          op.getFromReal() ? 1 : 2,
          resultParts,
          op.getInverse() ? 1 : -1};
}

std::optional<Producer> KernelReader::readProducer(Value operand) {
  auto op = operand.getDefiningOp<GenericOp>();
  if (!op)
    return std::nullopt;
  OpOperand *output = op.getDpsInitOperand(0);
  Producer producer{{}, op.getMatchingYieldValue(output)->get()};
  for (Index extent : viewOf(operand).extents)
    producer.nest.loops.push_back({extent});
  AffineMap map = op.getMatchingIndexingMap(output);
  readOperands(op,
               op.getNumLoops() == 0
                   ? AffineMap::get(map.getNumResults(), 0, op.getContext())
                   : inversePermutation(map),
               producer.nest.body);
  return producer;
}

Scatter KernelReader::read(ScatterOpInterface op) {
  auto operandView = [&](Value operand) {
    return operand.getDefiningOp<GenericOp>() ? viewOf(operand)
                                              : readableViewOf(operand);
  };
  View indices = operandView(op.getIndices());
  View result = destinationsOf(op->getResult(0)).front();
  ArrayRef<Index> shape = result.extents;
  int64_t axis = op.getNormalizedAxis();
  int64_t shared = op.getBatchDims();
  return {operandView(op.getUpdates()).access,
          indices.access,
          result.access,
          product(shape.take_front(shared)),
          product(shape.take_front(axis).drop_front(shared)),
          product(ArrayRef(indices.extents).drop_front(shared)),
          shape[axis],
          product(shape.drop_front(axis + 1)),
          op->hasAttr(Scatter::kAccumulates),
          combiningKindOf(op)};
}

Index Scatter::row(ImplicitLocOpBuilder &b, Index item, Index update) const {
  Value chosen = load(b, indices, item * count + update, 0, 1);
  return Index(b, b.createOrFold<arith::IndexCastOp>(b.getIndexType(), chosen))
      .within(0, extent.upperBound());
}

/// Names each dynamic axis of an argument by the loop that walks it, so that
/// strides show which loops can be joined.
void KernelReader::shareExtents(GenericOp op, AffineMap loops,
                                const Nest &nest) {
  auto share = [&](Value tensor, AffineMap map) {
    auto view = views.find(tensor);
    if (view == views.end())
      return;
    for (auto [extent, position] :
         llvm::zip(view->second.extents, map.getResults()))
      if (auto loop = dyn_cast<AffineDimExpr>(position);
          loop && !extent.constant())
        extent = nest.loops[loop.getPosition()].extent;
    setDenseStrides(view->second);
  };
  auto mapOf = [&](OpOperand &operand) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    return isPlain(map) ? map.compose(loops) : AffineMap::get(op.getContext());
  };
  for (OpOperand &operand : op->getOpOperands())
    share(operand.get(), mapOf(operand));
  for (OpOperand &use : op->getUses())
    if (isa<func::ReturnOp>(use.getOwner()))
      share(kernel.getArguments().take_back(
                kernel.getNumResults())[use.getOperandNumber()],
            mapOf(*op.getDpsInitOperand(
                cast<OpResult>(use.get()).getResultNumber())));
}

SmallVector<Loop> KernelReader::readLoops(GenericOp op) {
  SmallVector<Loop> loops;
  for (auto [loop, extent, iterator] :
       llvm::enumerate(staticExtents(op), op.getIteratorTypesArray())) {
    auto [tensor, axis] = extentSource(op, loop);
    loops.push_back(
        {ShapedType::isStatic(extent) ? Index(extent)
                                      : viewOf(tensor).extents[axis],
         linalg::isReductionIterator(iterator) && !isIrregular(op)});
  }
  return loops;
}

void KernelReader::readOutputs(GenericOp op, AffineMap loops, Nest &nest) {
  for (OpOperand &output : op.getDpsInitsMutable()) {
    AffineMap map = op.getMatchingIndexingMap(&output).compose(loops);
    if (!nest.isSerial && isAccumulated(op, output))
      nest.accumulators.push_back(readAccumulator(op, output, map, nest));
    else
      addWrites(op.getTiedOpResult(&output),
                op.getMatchingYieldValue(&output)->get(), map, nest.body);
  }
  if (nest.accumulators.empty())
    for (Loop &loop : nest.loops)
      loop.isReduction = false;
}

Rows KernelReader::readRows() {
  auto loopsOf = [](GenericOp op) {
    return op->getAttrOfType<AffineMapAttr>(kRowLoops).getValue();
  };
  GenericOp whole =
      *llvm::find_if(kernel.getOps<GenericOp>(),
                     [&](GenericOp op) { return isOneToOne(loopsOf(op)); });
  SmallVector<Loop> all(whole.getNumLoops());
  for (auto [position, loop] : llvm::enumerate(readLoops(whole)))
    all[loopsOf(whole).getDimPosition(position)] = {loop.extent};

  Rows rows{static_cast<unsigned>(
                whole->getAttrOfType<IntegerAttr>(kRowRank).getInt()),
            {}};
  for (GenericOp op : kernel.getOps<GenericOp>()) {
    RowStage &stage = rows.stages.emplace_back();
    AffineMap loops = loopsOf(op);
    stage.isPerRow = !isOneToOne(loops);
    stage.nest.loops = all;
    for (auto [position, loop] : llvm::enumerate(readLoops(op)))
      stage.nest.loops[loops.getDimPosition(position)].isReduction =
          loop.isReduction;
    readOperands(op, loops, stage.nest.body);
    readOutputs(op, loops, stage.nest);
    for (OpOperand &operand : op->getOpOperands()) {
      if (op.isDpsInit(&operand) && !isAccumulated(op, operand))
        stage.given.emplace_back(op.getTiedOpResult(&operand),
                                 op.getMatchingYieldValue(&operand)->get());
      else if (operand.get().getDefiningOp<GenericOp>())
        stage.taken.emplace_back(operand.get(),
                                 op.getMatchingBlockArgument(&operand));
    }
  }
  return rows;
}

Nest KernelReader::read() {
  auto generics = llvm::to_vector(kernel.getOps<GenericOp>());
  GenericOp op = generics.front();
  GenericOp epilogue = generics.size() > 1 ? generics[1] : GenericOp();
  Nest nest;
  nest.isSerial = isIrregular(op);
  nest.loops = readLoops(op);
  AffineMap identity = emitter.b.getMultiDimIdentityMap(op.getNumLoops());
  shareExtents(op, identity, nest);
  readOperands(op, identity, nest.body);
  readOutputs(op, identity, nest);
  if (!epilogue)
    return nest;

  AffineMap loops = epilogueLoops(op, epilogue);
  shareExtents(epilogue, loops, nest);
  readOperands(epilogue, loops, nest.finish);
  for (OpOperand &output : epilogue.getDpsInitsMutable())
    addWrites(epilogue.getTiedOpResult(&output),
              epilogue.getMatchingYieldValue(&output)->get(),
              epilogue.getMatchingIndexingMap(&output).compose(loops),
              nest.finish);
  return nest;
}
