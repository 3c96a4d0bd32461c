//===- Alignment.cpp - Proves that vector accesses are aligned ------------===//

#include "Alignment.h"

#include "nn/Codegen/Schedule/Variation.h"
#include "nn/Dialect/Kernel/KernelOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numeric>

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::schedule;
using device::kVectorBytes;

namespace {
class Factors {
public:
  int64_t of(Value value) {
    if (auto found = known.find(value); found != known.end())
      return found->second;
    int64_t factor = compute(value);
    known[value] = factor;
    return factor;
  }

private:
  int64_t compute(Value value) {
    if (std::optional<int64_t> constant = getConstantIntValue(value))
      return std::gcd(*constant % kVectorBytes, kVectorBytes);
    Operation *op = value.getDefiningOp();
    if (isa_and_nonnull<arith::MulIOp>(op))
      return std::min(of(op->getOperand(0)) * of(op->getOperand(1)),
                      kVectorBytes);
    if (isa_and_nonnull<arith::AddIOp, arith::SubIOp, arith::MinSIOp,
                        arith::MaxSIOp>(op))
      return std::min(of(op->getOperand(0)), of(op->getOperand(1)));
    return 1;
  }

  DenseMap<Value, int64_t> known;
};
} // namespace

int64_t device::knownFactor(Index index) {
  if (std::optional<int64_t> constant = index.constant())
    return std::gcd(*constant % kVectorBytes, kVectorBytes);
  return Factors().of(cast<Value>(index.folded()));
}

int64_t device::widestLanes(const Emitter &emitter, const Nest &nest,
                            unsigned loop, ArrayRef<Value> values, int64_t most,
                            ArrayRef<Value> supplied) {
  auto fit = [&](const Access &access, std::optional<int64_t> step,
                 unsigned contiguous) {
    if (!access.storage || step == 0)
      return;
    // A narrow type rides along with what the wide ones allow.
    most = std::min({most, step == 1 ? knownFactor(access.offset) : 1,
                     kVectorBytes / kernel::storedBytes(access.element)});
    for (auto [other, stride] : llvm::enumerate(access.strides))
      if (other != contiguous)
        most = std::min(most, knownFactor(stride));
  };
  auto fitStage = [&](const Stage &stage, ArrayRef<Value> computed) {
    for (const Binding &binding :
         llvm::concat<const Binding>(stage.reads, stage.writes))
      fit(binding.access, binding.access.strides[loop].constant(), loop);
    Variation variation(emitter, stage, loop);
    for (const Accumulator &accumulator : nest.accumulators)
      variation.markSupplied(accumulator);
    for (Value value : supplied)
      variation.markVarying(value);
    for (tensor::ExtractOp gather : variation.gathers(computed)) {
      const Access &source = emitter.gathered.at(gather.getTensor());
      fit(source, variation.addressStep(gather), source.strides.size() - 1);
    }
    if (!std::isfinite(variation.cycles(computed, most)))
      most = 1;
  };
  fitStage(nest.body, values);
  if (!nest.loops[loop].isReduction)
    fitStage(nest.finish, {});
  return most;
}

void device::markAlignments(Operation *root) {
  Factors factors;
  root->walk([&](Operation *op) {
    TypeSwitch<Operation *>(op).Case<vector::LoadOp, vector::StoreOp>(
        [&](auto access) {
          int64_t bytes =
              kernel::storedBytes(access.getMemRefType().getElementType());
          access.setAlignment(std::min(
              bytes * factors.of(access.getIndices()[0]), kVectorBytes));
        });
  });
}
