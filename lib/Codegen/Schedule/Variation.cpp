//===- Variation.cpp - How values change along one loop -------------------===//

#include "nn/Codegen/Schedule/Variation.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::schedule;

Operation *schedule::bodyOpOf(Value value) {
  Operation *op = value.getDefiningOp();
  return op && isa<linalg::GenericOp>(op->getParentOp()) ? op : nullptr;
}

SmallVector<Value> schedule::scalarsUsedBy(Operation *op) {
  SetVector<Value> used(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), used);
  return llvm::filter_to_vector(
      used, [](Value value) { return !isa<TensorType>(value.getType()); });
}

Variation::Variation(const Emitter &emitter, const Stage &stage,
                     std::optional<unsigned> loop)
    : emitter(emitter), stage(stage), loop(loop) {}

const Access *Variation::source(Value value) const {
  for (const Binding &read : stage.reads)
    if (read.value == value)
      return &read.access;
  return nullptr;
}

std::optional<int64_t> Variation::step(Value value) {
  if (!loop)
    return 0;
  if (auto known = steps.find(value); known != steps.end())
    return known->second;
  std::optional<int64_t> computed = computeStep(value);
  steps[value] = computed;
  return computed;
}

std::optional<int64_t> Variation::computeStep(Value value) {
  if (const Access *access = source(value)) {
    if (!access->storage || !access->moves(*loop))
      return stride(*access).constant();
    return std::nullopt;
  }
  Operation *op = bodyOpOf(value);
  if (!op)
    return 0;
  bool hasCounter = op->walk([](linalg::IndexOp) {
                        return WalkResult::interrupt();
                      }).wasInterrupted();
  if (!hasCounter && llvm::all_of(scalarsUsedBy(op), [&](Value operand) {
        return step(operand) == 0;
      }))
    return 0;
  // Narrow integers wrap, and would not count on evenly once widened.
  if (!value.getType().isIndex() && !value.getType().isInteger(64))
    return std::nullopt;
  if (isa<arith::IndexCastOp>(op))
    return step(op->getOperand(0));
  if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op))
    return std::nullopt;
  std::optional<int64_t> lhs = step(op->getOperand(0));
  std::optional<int64_t> rhs = step(op->getOperand(1));
  if (!lhs || !rhs)
    return std::nullopt;
  if (!isa<arith::MulIOp>(op))
    return isa<arith::AddIOp>(op) ? llvm::checkedAdd(*lhs, *rhs)
                                  : llvm::checkedSub(*lhs, *rhs);
  std::optional<int64_t> factor =
      getConstantIntValue(op->getOperand(*lhs == 0 ? 0 : 1));
  return factor ? llvm::checkedMul(*lhs + *rhs, *factor) : std::nullopt;
}

std::optional<int64_t> Variation::addressStep(tensor::ExtractOp extract) {
  int64_t sum = 0;
  for (auto [index, stride] :
       llvm::zip_equal(extract.getIndices(),
                       emitter.gathered.at(extract.getTensor()).strides)) {
    std::optional<int64_t> perLane = step(index);
    if (perLane == 0)
      continue;
    if (!perLane || !stride.constant())
      return std::nullopt;
    sum += *perLane * *stride.constant();
  }
  return sum;
}

// Cycles for one vector.
static constexpr double kArithmeticCycles = 0.5, kIndexArithmeticCycles = 1;
/// For a value that is a linear function of the lane.
static constexpr double kLinearCycles = 0.25;
static constexpr double kDivisionCycles = 4, kFunctionCycles = 10;
// Cycles for each lane, where lanes run one by one.
static constexpr double kGatherCycles = 1.25, kIntegerDivisionCycles = 3;
/// What a store costs, in loads.
static constexpr double kStoreWeight = 1.5;

static double accessCycles(std::optional<int64_t> step, int64_t lanes) {
  return step == 0 || step == 1 ? 1
                                : kGatherCycles * static_cast<double>(lanes);
}

double Variation::cyclesFor(Value value, int64_t lanes) {
  if (const Access *access = source(value))
    return access->storage ? accessCycles(stride(*access).constant(), lanes)
                           : 0;
  Operation *op = bodyOpOf(value);
  if (!op || op->hasTrait<OpTrait::ConstantLike>())
    return 0;
  if (auto extract = dyn_cast<tensor::ExtractOp>(op))
    return accessCycles(addressStep(extract), lanes);
  if (step(value))
    return kLinearCycles;
  if (!op->hasTrait<OpTrait::Vectorizable>())
    return std::numeric_limits<double>::infinity();
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp,
          arith::FloorDivSIOp, arith::CeilDivSIOp>(op))
    return kIntegerDivisionCycles * static_cast<double>(lanes);
  if (isa<arith::DivFOp, math::SqrtOp>(op))
    return kDivisionCycles;
  if (isa<math::MathDialect>(op->getDialect()) &&
      !isa<math::AbsFOp, math::FloorOp, math::FmaOp>(op))
    return kFunctionCycles;
  return value.getType().isIndex() ? kIndexArithmeticCycles : kArithmeticCycles;
}

void Variation::markSupplied(const Accumulator &accumulator) {
  if (!accumulator.combiner)
    markVarying(accumulator.current);
  for (Value total : accumulator.totals)
    markVarying(total);
}

SetVector<Value> Variation::neededFor(ArrayRef<Value> values) const {
  SetVector<Value> needed(values.begin(), values.end());
  for (const Binding &write : stage.writes)
    needed.insert(write.value);
  for (size_t next = 0; next < needed.size(); ++next)
    if (Operation *op = source(needed[next]) ? nullptr : bodyOpOf(needed[next]))
      needed.insert_range(scalarsUsedBy(op));
  return needed;
}

SmallVector<tensor::ExtractOp>
Variation::gathers(ArrayRef<Value> values) const {
  SmallVector<tensor::ExtractOp> found;
  for (Value value : neededFor(values))
    if (auto extract = dyn_cast_or_null<tensor::ExtractOp>(bodyOpOf(value)))
      found.push_back(extract);
  return found;
}

double Variation::cycles(ArrayRef<Value> values, int64_t lanes) {
  double total = 0;
  for (const Binding &write : stage.writes)
    total +=
        kStoreWeight * accessCycles(stride(write.access).constant(), lanes);
  for (Value value : neededFor(values))
    total += cyclesFor(value, lanes);
  return total;
}
