//===- KeepScalarsOnDevice.cpp - Compute with elements where they are -----===//
//
// Ops are visited in order. Each device scalar is replaced by the
// `tensor.extract` of a tensor of rank 0, and its users then read that tensor.
// One generic is made for each op; fusion joins them later.
//
// Ops run on after a deferred check has failed, so every position that comes
// from the device is clamped. That leaves only an empty tensor unsafe to index.
//
//===----------------------------------------------------------------------===//

#include "DeviceScalars.h"

#include "nn/Codegen/CudaHost/Passes.h"
#include "nn/Dialect/Kernel/KernelOps.h"
#include "nn/Dialect/NN/Builders/Index.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::nn {
#define GEN_PASS_DEF_KEEPSCALARSONDEVICEPASS
#include "nn/Codegen/CudaHost/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;
using linalg::GenericOp;

namespace {
class Mover {
public:
  explicit Mover(func::FuncOp function)
      : b(function.getLoc(), function.getContext()),
        scalars(findDeviceScalars(function)) {}

  void visit(Operation *op);
  /// Erases the extractions, which nothing uses any more.
  void finish();

private:
  using Element = function_ref<Value(ArrayRef<Index> position)>;

  bool isOnDevice(Value value) const { return scalars.contains(value); }
  bool anyOnDevice(ValueRange values) const {
    return llvm::any_of(values, [&](Value value) { return isOnDevice(value); });
  }
  void replace(Operation *op, ValueRange values);
  Value elementOf(Value tensor);
  Value tensorOf(Value scalar);
  void retype(Value carried);
  void readDeviceScalars(GenericOp op);
  Value tabulate(Type type, ArrayRef<Index> extents, Element element,
                 Value input = {});
  Value fromElements(RankedTensorType type, ValueRange elements);
  Value read(Value tensor, ArrayRef<Index> extents, ArrayRef<Index> position);

  void moveArithmetic(Operation *op);
  void move(scf::ForOp op);
  void move(scf::IfOp op);
  void move(scf::YieldOp op);
  void move(GenericOp op) { readDeviceScalars(op); }
  void move(linalg::FillOp op);
  void move(tensor::ExtractOp op);
  void move(tensor::ExtractSliceOp op);
  void move(tensor::FromElementsOp op);
  void move(tensor::InsertOp op);
  void move(AssertOp op);
  /// A call that waits is never replayed as a graph, which would print nothing.
  void move(PrintOp) { kernel::AwaitChecksOp::create(b); }

  ImplicitLocOpBuilder b;
  DenseSet<Value> scalars;
  SmallVector<Operation *> extractions;
};
} // namespace

void Mover::replace(Operation *op, ValueRange values) {
  for (Value result : op->getResults())
    scalars.erase(result);
  op->replaceAllUsesWith(values);
  op->erase();
}

Value Mover::elementOf(Value tensor) {
  auto extract = tensor::ExtractOp::create(b, tensor, ValueRange());
  extractions.push_back(extract);
  scalars.insert(extract);
  return extract;
}

Value Mover::tensorOf(Value scalar) {
  if (isOnDevice(scalar))
    return scalar.getDefiningOp<tensor::ExtractOp>().getTensor();
  return tabulate(scalar.getType(), {},
                  [&](ArrayRef<Index>) { return scalar; });
}

/// Makes a value that enters or leaves a region a tensor.
void Mover::retype(Value carried) {
  if (!scalars.erase(carried))
    return;
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointAfterValue(carried);
  carried.setType(RankedTensorType::get({}, carried.getType()));
  Value element = elementOf(carried);
  carried.replaceAllUsesExcept(element, element.getDefiningOp());
}

/// Makes the device scalars that a generic uses inputs of rank 0.
void Mover::readDeviceScalars(GenericOp op) {
  for (OpOperand &input : op.getInputsMutable())
    if (isOnDevice(input.get()))
      input.set(tensorOf(input.get()));

  SetVector<Value> captured;
  getUsedValuesDefinedAbove(op.getRegion(), captured);
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  AffineMap everywhere = AffineMap::get(op.getNumLoops(), 0, b.getContext());
  for (Value scalar : captured) {
    if (!isOnDevice(scalar))
      continue;
    unsigned position = op.getNumDpsInputs();
    maps.insert(maps.begin() + position, everywhere);
    op.getInputsMutable().append(tensorOf(scalar));
    replaceAllUsesInRegionWith(
        scalar,
        op.getBody()->insertArgument(position, scalar.getType(), b.getLoc()),
        op.getRegion());
  }
  op.setIndexingMapsAttr(b.getAffineMapArrayAttr(maps));
}

/// Builds a tensor element by element. The body's first argument is the element
/// of `input`, if there is one.
Value Mover::tabulate(Type type, ArrayRef<Index> extents, Element element,
                      Value input) {
  Value empty = tensor::EmptyOp::create(b, folded(b, extents), type);
  SmallVector<Value> inputs(input ? 1 : 0, input);
  auto op = GenericOp::create(
      b, empty.getType(), inputs, empty,
      SmallVector<AffineMap>(inputs.size() + 1,
                             b.getMultiDimIdentityMap(extents.size())),
      SmallVector<utils::IteratorType>(extents.size(),
                                       utils::IteratorType::parallel),
      [&](OpBuilder &, Location, ValueRange) {
        SmallVector<Index> position;
        for (auto [axis, extent] : llvm::enumerate(extents))
          position.push_back(
              Index(b, linalg::IndexOp::create(b, axis).getResult())
                  .within(0, std::max<int64_t>(extent.upperBound(), 1) - 1));
        linalg::YieldOp::create(b, element(position));
      });
  readDeviceScalars(op);
  return op.getResult(0);
}

Value Mover::fromElements(RankedTensorType type, ValueRange elements) {
  SmallVector<Index> extents(type.getShape());
  return tabulate(type.getElementType(), extents, [&](ArrayRef<Index> at) {
    Index flat = 0;
    for (auto [position, extent] : llvm::zip_equal(at, extents))
      flat = flat * extent + position;
    Value chosen = elements.front();
    for (int64_t next : llvm::seq<int64_t>(1, llvm::size(elements)))
      chosen = (flat == next).select(elements[next], chosen);
    return chosen;
  });
}

static Index clampTo(Index extent, Index position) {
  return max(min(position, extent - 1), 0);
}

Value Mover::read(Value tensor, ArrayRef<Index> extents,
                  ArrayRef<Index> position) {
  SmallVector<Value> clamped;
  for (auto [extent, index] : llvm::zip_equal(extents, position))
    clamped.push_back(clampTo(extent, index).value(b));
  return tensor::ExtractOp::create(b, tensor, clamped);
}

static SmallVector<Index> toIndices(ImplicitLocOpBuilder &b,
                                    ArrayRef<OpFoldResult> values) {
  return llvm::map_to_vector(
      values, [&](OpFoldResult value) { return Index(b, value); });
}

void Mover::moveArithmetic(Operation *op) {
  SmallVector<Value> results;
  for (OpResult result : op->getResults())
    results.push_back(
        elementOf(tabulate(result.getType(), {}, [&](ArrayRef<Index>) {
          return b.clone(*op)->getResult(result.getResultNumber());
        })));
  replace(op, results);
}

void Mover::move(scf::ForOp op) {
  for (OpOperand &init : op.getInitArgsMutable()) {
    Value result = op.getTiedLoopResult(&init);
    if (isOnDevice(result))
      init.set(tensorOf(init.get()));
    retype(op.getTiedLoopRegionIterArg(&init));
    retype(result);
  }
}

void Mover::move(scf::IfOp op) {
  for (Value result : op.getResults())
    retype(result);
}

void Mover::move(scf::YieldOp op) {
  if (!isa<scf::ForOp, scf::IfOp>(op->getParentOp()))
    return;
  for (auto [yielded, type] : llvm::zip_equal(
           op->getOpOperands(), op->getParentOp()->getResultTypes()))
    if (yielded.get().getType() != type)
      yielded.set(tensorOf(yielded.get()));
}

/// `type` may be more or less static than the extents that made `tensor`.
static Value castTo(ImplicitLocOpBuilder &b, Type type, Value tensor) {
  return b.createOrFold<tensor::CastOp>(type, tensor);
}

void Mover::move(linalg::FillOp op) {
  if (!isOnDevice(op.value()))
    return;
  Value filled = tabulate(op.value().getType(), extentsOf(b, op.output()),
                          [&](ArrayRef<Index>) { return op.value(); });
  replace(op, castTo(b, op.output().getType(), filled));
}

void Mover::move(tensor::ExtractOp op) {
  if (!isOnDevice(op))
    return;
  if (op.getIndices().empty())
    return extractions.push_back(op);
  SmallVector<Index> extents = extentsOf(b, op.getTensor());
  replace(op, elementOf(tabulate(op.getType(), {}, [&](ArrayRef<Index>) {
            return read(op.getTensor(), extents,
                        toIndices(b, getAsOpFoldResult(op.getIndices())));
          })));
}

void Mover::move(tensor::ExtractSliceOp op) {
  if (!anyOnDevice(op.getOffsets()))
    return;
  llvm::SmallBitVector dropped = op.getDroppedDims();
  SmallVector<Index> extents = extentsOf(b, op.getSource()), sizes;
  for (auto [axis, size] : llvm::enumerate(op.getMixedSizes()))
    if (!dropped[axis])
      sizes.emplace_back(b, size);
  Value slice =
      tabulate(op.getType().getElementType(), sizes, [&](ArrayRef<Index> at) {
        SmallVector<Index> position = toIndices(b, op.getMixedOffsets());
        for (auto [axis, stride] : llvm::enumerate(op.getMixedStrides()))
          if (!dropped[axis])
            position[axis] = clampTo(extents[axis], position[axis]) +
                             at.consume_front() * Index(b, stride);
        return read(op.getSource(), extents, position);
      });
  replace(op, castTo(b, op.getType(), slice));
}

void Mover::move(tensor::FromElementsOp op) {
  if (anyOnDevice(op.getElements()))
    replace(op, fromElements(op.getType(), op.getElements()));
}

void Mover::move(tensor::InsertOp op) {
  if (!anyOnDevice(op->getOperands()))
    return;
  if (op.getIndices().empty())
    return replace(op, tensorOf(op.getScalar()));
  SmallVector<OpFoldResult> target = getAsOpFoldResult(op.getIndices());
  if (!anyOnDevice(op.getIndices())) {
    SmallVector<OpFoldResult> ones(target.size(), b.getIndexAttr(1));
    return replace(
        op, tensor::InsertSliceOp::create(b, tensorOf(op.getScalar()),
                                          op.getDest(), target, ones, ones)
                .getResult());
  }
  auto chooseElement = [&](ArrayRef<Index> at) {
    Condition isTarget = true;
    for (auto [position, wanted] : llvm::zip_equal(at, target))
      isTarget = isTarget & (position == Index(b, wanted));
    return isTarget.select(op.getScalar(),
                           b.getInsertionBlock()->getArgument(0));
  };
  Value updated = tabulate(op.getScalar().getType(), extentsOf(b, op.getDest()),
                           chooseElement, op.getDest());
  replace(op, castTo(b, op.getType(), updated));
}

static void awaitChecksIf(ImplicitLocOpBuilder &b, Condition condition) {
  if (condition.constant() == false)
    return;
  OpBuilder::InsertionGuard guard(b);
  if (!condition.constant())
    b.setInsertionPoint(scf::IfOp::create(b, condition.value(b)).thenYield());
  kernel::AwaitChecksOp::create(b);
}

void Mover::move(AssertOp op) {
  if (!anyOnDevice(op->getOperands()))
    return;
  Type i64 = b.getI64Type();
  auto count = static_cast<int64_t>(op->getNumOperands());
  Value record = tabulate(i64, Index(count), [&](ArrayRef<Index> at) {
    Value chosen = arith::ExtUIOp::create(b, i64, op.getCondition());
    for (int64_t next : llvm::seq<int64_t>(1, count))
      chosen =
          (at.front() == next)
              .select(arith::IndexCastOp::create(b, i64, op->getOperand(next))
                          .getResult(),
                      chosen);
    return chosen;
  });
  kernel::DeferCheckOp::create(b, record, op.getMessage());
  // Only the message needs the device. The host may rely on the condition.
  if (!isOnDevice(op.getCondition()))
    awaitChecksIf(
        b, Condition(b, arith::XOrIOp::create(b, op.getCondition(),
                                              Condition(true).value(b))));
  op.erase();
}

void Mover::visit(Operation *op) {
  b.setLoc(op->getLoc());
  b.setInsertionPoint(op);
  TypeSwitch<Operation *>(op)
      .Case<scf::ForOp, scf::IfOp, scf::YieldOp, GenericOp, linalg::FillOp,
            tensor::ExtractOp, tensor::ExtractSliceOp, tensor::FromElementsOp,
            tensor::InsertOp, AssertOp, PrintOp>(
          [&](auto known) { move(known); })
      .Default([&](Operation *other) {
        if (anyOnDevice(other->getResults()))
          moveArithmetic(other);
      });
}

void Mover::finish() {
  for (Operation *op : extractions)
    op->erase();
}

/// The extents that `op` indexes other than by its own loops, and so may read
/// even if they are 0.
static SmallVector<Index> indexedExtents(ImplicitLocOpBuilder &b,
                                         Operation *op) {
  if (auto scatter = dyn_cast<ScatterOpInterface>(op))
    return toIndices(
        b, getMixedValues(scatter.getType().getShape(), scatter.getSizes(), b));
  SmallVector<Index> extents;
  auto generic = dyn_cast<GenericOp>(op);
  if (!generic)
    return extents;
  generic.walk([&](tensor::ExtractOp read) {
    llvm::append_range(extents, extentsOf(b, read.getTensor()));
  });
  // A position that was clamped to one value has become part of a map.
  for (OpOperand *input : generic.getDpsInputOperands())
    for (auto [axis, position] :
         llvm::enumerate(generic.getMatchingIndexingMap(input).getResults()))
      if (isa<AffineConstantExpr>(position))
        extents.push_back(
            Index::extent(b, input->get(), static_cast<int64_t>(axis)));
  return extents;
}

/// No clamp makes a position in an empty tensor valid, so before an op could
/// use one, the host learns whether the checks that rule it out have held.
static void guardEmptyTensors(func::FuncOp function) {
  // A subroutine and its caller may each have deferred a check.
  bool hasDeferred = function.getNoInline();
  for (Operation *op : listHostOps(function)) {
    hasDeferred |= isa<func::CallOp, kernel::DeferCheckOp>(op);
    if (!hasDeferred)
      continue;
    ImplicitLocOpBuilder b(op->getLoc(), op);
    Condition isEmpty = false;
    for (Index extent : indexedExtents(b, op))
      isEmpty = isEmpty | (extent == 0);
    awaitChecksIf(b, isEmpty);
  }
}

namespace {
struct KeepScalarsOnDevice
    : nn::impl::KeepScalarsOnDevicePassBase<KeepScalarsOnDevice> {
  void runOnOperation() override {
    Mover mover(getOperation());
    for (Operation *op : listHostOps(getOperation()))
      mover.visit(op);
    mover.finish();
    guardEmptyTensors(getOperation());
  }
};
} // namespace
