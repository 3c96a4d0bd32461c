//===- PlanScatters.cpp - Prepare scatters to run in parallel -------------===//

#include "nn/Codegen/Fusion/GenericBuilder.h"

#include "nn/Codegen/Fusion/GenericTraits.h"
#include "nn/Codegen/Kernels/Passes.h"
#include "nn/Dialect/NN/Analysis/Extents.h"
#include "nn/Dialect/NN/Builders/Index.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::nn {
#define GEN_PASS_DEF_PLANSCATTERSPASS
#include "nn/Codegen/Kernels/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;
using linalg::GenericOp;

/// With so few indices, and so few elements to look at them all, no sort pays.
static constexpr int64_t kMostScanned = 32, kMostScanners = 65536;
/// Up to this many, keys of 32 bits and updates fit in shared memory.
static constexpr int64_t kMostInBlock = 4096;
static constexpr int64_t kMostRowsInBlock = 16384;
static constexpr int64_t kMostRecomputedOps = 64;

/// On a CPU, sorting fewer indices, or those of narrower rows, does not pay.
static constexpr int64_t kFewestSegmented = 2048, kNarrowestSegmented = 8;
/// But a table of so many elements is best cleared by tasks of whole rows.
static constexpr int64_t kLeastLargeTable = 1 << 20;

static int64_t staticProduct(ArrayRef<int64_t> extents) {
  uint64_t product = 1;
  for (int64_t extent : extents)
    product = llvm::SaturatingMultiply<uint64_t>(product, extent);
  return ShapedType::isDynamicShape(extents)
             ? std::numeric_limits<int64_t>::max()
             : static_cast<int64_t>(std::min<uint64_t>(product, INT64_MAX));
}

namespace {
/// Finds the values that cost no more traffic to compute again than to read.
class Recomputation {
public:
  bool pays(GenericOp op) { return priceOf(op->getResult(0), 0).ops != 0; }

private:
  struct Price {
    llvm::SmallSetVector<Value, 4> reads;
    int64_t ops = 0;
  };

  Price priceOf(Value value, int depth) {
    if (auto found = known.find(value); found != known.end())
      return found->second;
    Price stored, computed;
    stored.reads.insert(value);
    auto op = value.getDefiningOp<GenericOp>();
    if (!op || op.getNumResults() != 1 || !isElementwise(op) || depth > 8)
      return known[value] = stored;
    computed.ops = bodySize(op) + 1;
    for (Value input : op.getInputs()) {
      Price part = priceOf(input, depth + 1);
      if (isa<TensorType>(input.getType()) &&
          cast<TensorType>(input.getType()).getRank() > 0)
        computed.reads.insert_range(part.reads);
      computed.ops += part.ops;
    }
    bool isCheap = computed.reads.size() <= 2 &&
                   computed.ops <= 4 * kMostRecomputedOps &&
                   bodySize(op) <= kMostRecomputedOps &&
                   op.getBody()->getOps<tensor::ExtractOp>().empty();
    return known[value] = isCheap ? computed : stored;
  }

  DenseMap<Value, Price> known;
};
} // namespace

/// Gives `use` a producer of its own, which reads as little as it can. A
/// sampler's taps then come straight from the grid.
static void recompute(OpOperand &use) {
  auto producer = use.get().getDefiningOp<GenericOp>();
  Recomputation recomputation;
  if (!producer || producer.getNumResults() != 1 || !isElementwise(producer) ||
      producer->getBlock() != use.getOwner()->getBlock() ||
      !(use.get().hasOneUse() || recomputation.pays(producer)))
    return;
  OpBuilder b(use.getOwner());
  auto copy = cast<GenericOp>(b.clone(*producer));
  use.set(copy.getResult(0));
  GenericBuilder builder(b, copy, [&](GenericOp op) {
    return op->getBlock() == copy->getBlock() && op.getNumResults() == 1 &&
           recomputation.pays(op);
  });
  builder.absorb(copy, builder.modelLoops());
  builder.finish();
}

/// With `placeBits`, a place has that many low bits of its key to itself.
static Value sortedKeys(ImplicitLocOpBuilder &b, Value indices,
                        int64_t batchRank, Type keyType,
                        int64_t placeBits = 0) {
  SmallVector<Index> extents;
  for (int64_t axis : llvm::seq(cast<TensorType>(indices.getType()).getRank()))
    extents.emplace_back(b, originalExtent(b, b.getLoc(), indices, axis));
  Value empty = tensor::EmptyOp::create(b, folded(b, extents), keyType);
  auto type = cast<RankedTensorType>(indices.getType()).clone(keyType);
  Index count = 1;
  for (Index extent : ArrayRef(extents).drop_front(batchRank))
    count = count * extent;

  GenericOp keys = createCopy(b, b.getLoc(), indices, empty);
  {
    OpBuilder::InsertionGuard guard(b);
    Operation *yield = keys.getBody()->getTerminator();
    b.setInsertionPoint(yield);
    Index key(b, b.createOrFold<arith::IndexCastOp>(b.getIndexType(),
                                                    yield->getOperand(0)));
    Index place = 0;
    for (int64_t axis : llvm::seq<int64_t>(batchRank, type.getRank()))
      place = place * extents[axis] +
              Index(b, linalg::IndexOp::create(b, axis).getResult());
    key = key * (placeBits == 0 ? count : int64_t(1) << placeBits) + place;
    yield->setOperand(0, arith::IndexCastOp::create(b, keyType, key.value(b)));
  }

  auto groups = llvm::map_to_vector(llvm::seq(batchRank), [](int64_t axis) {
    return ReassociationIndices{axis};
  });
  groups.push_back(llvm::to_vector<2>(llvm::seq(batchRank, type.getRank())));
  Value lines = keys.getResult(0);
  bool isFlat = groups.back().size() == 1;
  if (!isFlat)
    lines = tensor::CollapseShapeOp::create(b, lines, groups);
  Value sorted = SortOp::create(b, lines.getType(), lines, placeBits);
  if (!isFlat)
    sorted = tensor::ExpandShapeOp::create(b, keys.getType(0), sorted, groups,
                                           folded(b, extents));
  return b.createOrFold<tensor::CastOp>(type, sorted);
}

static void plan(ScatterOpInterface op) {
  ArrayRef<int64_t> shape = op.getType().getShape();
  int64_t axis = op.getNormalizedAxis(), batchRank = op.getBatchDims();
  int64_t count =
      staticProduct(op.getIndices().getType().getShape().drop_front(batchRank));
  if (count <= 2 ||
      (count <= kMostScanned && staticProduct(shape) <= kMostScanners))
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  op->setAttr(kFusesOperands, b.getUnitAttr());
  if (count <= kMostInBlock && staticProduct(shape[axis]) <= kMostRowsInBlock &&
      staticProduct(shape.drop_front(axis + 1)) == 1 &&
      op.getType().getElementTypeBitWidth() <= 32) {
    recompute(op->getOpOperand(0));
    recompute(op->getOpOperand(1));
    return;
  }
  bool isNarrow = staticProduct(shape[axis]) < INT32_MAX / count;
  op->getOpOperand(1).set(sortedKeys(b, op.getIndices(), batchRank,
                                     b.getIntegerType(isNarrow ? 32 : 64)));
  op->setAttr(kSorted, b.getUnitAttr());
}

/// Such a scatter can touch only its own rows of the sum.
static bool isAddedTo(ScatterOpInterface op) {
  auto user =
      op->hasOneUse() ? dyn_cast<GenericOp>(*op->user_begin()) : nullptr;
  return user && isElementwise(user) &&
         llvm::all_of(user.getBody()->without_terminator(),
                      llvm::IsaPred<arith::AddFOp>);
}

static void planSegments(ScatterOpInterface op) {
  int64_t axis = op.getNormalizedAxis(), batchRank = op.getBatchDims();
  ArrayRef<int64_t> places = op.getIndices().getType().getShape().drop_front(
                        batchRank),
                    columns = op.getType().getShape().drop_front(axis + 1);
  bool isLargeTable = op.getType().hasStaticShape() &&
                      op.getType().getNumElements() >= kLeastLargeTable &&
                      !isAddedTo(op);
  if ((staticProduct(places) < kFewestSegmented && !isLargeTable) ||
      staticProduct(columns) < kNarrowestSegmented ||
      (isAddedTo(op) && op->getParentOfType<LoopLikeOpInterface>()))
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Index count = 1, rows(b, getMixedValues(op.getType().getShape(),
                                          op.getSizes(), b)[axis]);
  for (int64_t place : llvm::seq(std::ssize(places)))
    count = count * Index(b, originalExtent(b, b.getLoc(), op.getIndices(),
                                            batchRank + place));
  Condition fits = (count <= UINT32_MAX) & (rows < INT32_MAX);
  if (fits.constant() == false)
    return;
  if (!fits.constant())
    AssertOp::create(b, fits.value(b), values(b, {count, rows}),
                     "a scatter of dynamic size has {0} updates and {1} rows, "
                     "but the limits are 2^32 and 2^31");
  op->getOpOperand(1).set(sortedKeys(b, op.getIndices(), batchRank,
                                     b.getI64Type(), /*placeBits=*/32));
  op->setAttr(kSegmented, b.getUnitAttr());
  op->setAttr(kFusesOperands, b.getUnitAttr());
}

namespace {
struct PlanScatters : nn::impl::PlanScattersPassBase<PlanScatters> {
  using Base::Base;

  void runOnOperation() override {
    SmallVector<ScatterOpInterface> scatters;
    getOperation().walk([&](ScatterOpInterface op) {
      if (!atomics || !isa<ScatterAddOp>(op) ||
          !isa<Float32Type, Float64Type>(op.getType().getElementType()))
        scatters.push_back(op);
    });
    llvm::for_each(scatters, forCpu ? planSegments : plan);
    eraseDeadOps(getOperation());
  }
};
} // namespace
