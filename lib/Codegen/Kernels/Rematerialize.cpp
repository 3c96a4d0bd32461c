//===- Rematerialize.cpp - Compute cheap tensors again after the peak -----===//
//
// A backward pass needs both the input of a batch norm and its activated,
// padded output. The second is one cheap pass away from the first, so it need
// not wait in memory; and made again, it is in the cache when it is read.
//
//===----------------------------------------------------------------------===//

#include "nn/Codegen/Fusion/CodeMotion.h"
#include "nn/Codegen/Fusion/GenericBuilder.h"

#include "nn/Codegen/Fusion/GenericTraits.h"
#include "nn/Codegen/Kernels/Passes.h"
#include "nn/Dialect/Kernel/KernelOps.h"
#include "nn/Dialect/NN/IR/Remarks.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <numeric>

namespace mlir::nn {
#define GEN_PASS_DEF_REMATERIALIZEPASS
#include "nn/Codegen/Kernels/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

/// A smaller tensor is not worth another launch.
static constexpr double kMinBytes = 256 * 1024;
/// Each tensor costs a pass. Those that wait longest have left the caches
/// anyway, so taking this share of the peak from them costs next to no time.
static constexpr double kShareToSave = 0.2;
static constexpr int64_t kTypicalExtent = 64;
/// An input this many times smaller than the result may be kept for it.
static constexpr double kNegligibleRatio = 16;

static double bytesOf(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (!type || value.getDefiningOp<tensor::EmptyOp>())
    return 0;
  auto bytes = static_cast<double>(kernel::storedBytes(type.getElementType()));
  for (int64_t extent : type.getShape())
    bytes *= static_cast<double>(ShapedType::isStatic(extent) ? extent
                                                              : kTypicalExtent);
  return bytes;
}

namespace {
class Rematerializer {
public:
  explicit Rematerializer(Block &block);
  void run();

private:
  /// The position of the op of the block that holds `user`.
  size_t positionOf(Operation *user) const {
    return positions.lookup(block.findAncestorOpInBlock(*user));
  }
  /// The positions at which the elements of `value` are read.
  SmallVector<size_t> readsOf(Value value) const;
  bool canRemake(Value value, size_t position) const;
  Value remake(Value value, OpBuilder &b);

  Block &block;
  SmallVector<Operation *> ops;
  DenseMap<Operation *, size_t> positions;
  DenseMap<Value, size_t> lastReads;
  /// The bytes that are live at each op.
  SmallVector<double> live;
  IRMapping remade;
};

struct Rematerialize : nn::impl::RematerializePassBase<Rematerialize> {
  void runOnOperation() override {
    for (Block &block : getOperation().getBody())
      Rematerializer(block).run();
    eraseDeadOps(getOperation());
  }
};
} // namespace

SmallVector<size_t> Rematerializer::readsOf(Value value) const {
  SmallVector<size_t> reads;
  for (Operation *user : value.getUsers())
    if (!isa<tensor::DimOp>(user))
      reads.push_back(positionOf(user));
  llvm::sort(reads);
  return reads;
}

Rematerializer::Rematerializer(Block &block) : block(block) {
  for (Operation &op : block) {
    positions[&op] = ops.size();
    ops.push_back(&op);
  }
  live.resize(ops.size() + 1);
  for (auto [position, op] : llvm::enumerate(ops)) {
    for (Value result : op->getResults()) {
      SmallVector<size_t> reads = readsOf(result);
      size_t last = lastReads[result] = reads.empty() ? position : reads.back();
      live[position] += bytesOf(result);
      live[last + 1] -= bytesOf(result);
    }
  }
  std::partial_sum(live.begin(), live.end(), live.begin());
}

/// Whether one cheap pass gives `value` from what is still there at `position`.
bool Rematerializer::canRemake(Value value, size_t position) const {
  Operation *op = value.getDefiningOp();
  if (!positions.contains(op))
    return false;
  // A generic writes straight into the pad of its result, and the other readers
  // find it there. So that pad saves nothing unless the generic runs again too.
  if (auto pad = dyn_cast<tensor::PadOp>(op))
    return canRemake(pad.getSource(), position) ||
           (lastReads.lookup(pad.getSource()) >= position &&
            !pad.getSource().getDefiningOp<linalg::GenericOp>());
  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (!generic || op->getNumResults() != 1 || !isElementwise(generic) ||
      !isCheapToRecompute(generic))
    return false;
  return llvm::all_of(valuesUsedBy(op), [&](Value input) {
    return isa<BlockArgument>(input) || lastReads.lookup(input) >= position ||
           bytesOf(input) * kNegligibleRatio <= bytesOf(value);
  });
}

Value Rematerializer::remake(Value value, OpBuilder &b) {
  if (!remade.contains(value)) {
    auto pad = value.getDefiningOp<tensor::PadOp>();
    if (pad && canRemake(pad.getSource(), positionOf(&*b.getInsertionPoint())))
      remake(pad.getSource(), b);
    b.clone(*value.getDefiningOp(), remade);
  }
  return remade.lookup(value);
}

void Rematerializer::run() {
  size_t peak = llvm::max_element(live) - live.begin();
  // Each value that waits across the peak, and where it is next read.
  SmallVector<std::pair<size_t, size_t>> waiting;
  double wanted = kShareToSave * live[peak];
  for (auto [position, op] : llvm::enumerate(ArrayRef(ops).take_front(peak))) {
    if (wanted <= 0)
      break;
    if (op->getNumResults() != 1 || bytesOf(op->getResult(0)) < kMinBytes)
      continue;
    Value value = op->getResult(0);
    SmallVector<size_t> reads = readsOf(value);
    auto *next = llvm::lower_bound(reads, peak);
    if (next != reads.end() && live[*next] + bytesOf(value) <= live[peak] &&
        canRemake(value, *next)) {
      waiting.emplace_back(*next, position);
      wanted -= bytesOf(value);
      explain(Decision::Recomputation, op->getLoc(),
              "is computed again for {0}, which takes {1:f0} KiB off the peak",
              Origin{ops[*next]->getLoc()}, bytesOf(value) / 1024);
    }
  }

  llvm::sort(waiting);
  for (auto [next, position] : waiting) {
    OpBuilder b(ops[next]);
    Value value = ops[position]->getResult(0);
    value.replaceUsesWithIf(remake(value, b), [&](OpOperand &use) {
      return positionOf(use.getOwner()) >= next;
    });
  }
}
