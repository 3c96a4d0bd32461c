//===- Guard.cpp - Emits the checks of one op -----------------------------===//

#include "Guard.h"

#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/InferIntRangeInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringExtras.h"

#include <optional>

using namespace mlir;
using namespace mlir::nn;

namespace {
/// Bounds scalars by following their definitions. Upstream's data-flow analysis
/// would visit the whole program, and knows nothing of `linalg.index`.
class IntegerBounds {
public:
  ConstantIntRanges of(Value value) {
    if (auto found = known.find(value); found != known.end())
      return found->second;
    ConstantIntRanges range = infer(value).value_or(ConstantIntRanges::maxRange(
        ConstantIntRanges::getStorageBitwidth(value.getType())));
    known.insert({value, range});
    return range;
  }

private:
  std::optional<ConstantIntRanges> infer(Value value) {
    if (scf::ForOp loop = scf::getForInductionVarOwner(value))
      return ofInductionVariable(loop);
    if (auto index = value.getDefiningOp<linalg::IndexOp>())
      return ofLoopIndex(index);
    auto op = value.getDefiningOp<InferIntRangeInterface>();
    if (!op || !llvm::all_of(op->getOperandTypes(),
                             llvm::IsaPred<IntegerType, IndexType>))
      return std::nullopt;
    SmallVector<IntegerValueRange> operands;
    for (Value operand : op->getOperands())
      operands.emplace_back(of(operand));
    std::optional<ConstantIntRanges> range;
    op.inferResultRangesFromOptional(
        operands, [&](Value result, const IntegerValueRange &inferred) {
          if (result == value && !inferred.isUninitialized())
            range = inferred.getValue();
        });
    return range;
  }

  std::optional<ConstantIntRanges> ofInductionVariable(scf::ForOp loop) {
    APInt first = of(loop.getLowerBound()).smin();
    APInt end = of(loop.getUpperBound()).smax();
    if (loop.getUnsignedCmp() || end.sle(first))
      return std::nullopt;
    APInt last = end - 1;
    std::optional<APInt> step = of(loop.getStep()).getConstantValue();
    if (step && step->isStrictlyPositive() &&
        of(loop.getLowerBound()).getConstantValue())
      last -= (last - first).urem(*step);
    return ConstantIntRanges::fromSigned(first, last);
  }

  static ConstantIntRanges ofLoopIndex(linalg::IndexOp index) {
    int64_t trips = index->getParentOfType<linalg::LinalgOp>()
                        .getStaticLoopRanges()[index.getDim()];
    return ConstantIntRanges::fromSigned(
        APInt(64, 0),
        APInt(64, (trips > 0 ? trips : ShapeRule::maxElements) - 1));
  }

  DenseMap<Value, ConstantIntRanges> known;
};
} // namespace

Guard::Guard(Operation *op, Operation *position)
    : op(op), previous(position->getPrevNode()),
      builder(op->getLoc(), position) {}

Guard::~Guard() {
  Operation *inserted = builder.getInsertionPoint()->getPrevNode();
  while (inserted != previous) {
    Operation *earlier = inserted->getPrevNode();
    if (isOpTriviallyDead(inserted))
      inserted->erase();
    inserted = earlier;
  }
}

Index Guard::bounded(OpFoldResult index) {
  Index plain(builder, index);
  if (plain.constant())
    return plain;
  ConstantIntRanges range = IntegerBounds().of(cast<Value>(index));
  return plain.within(range.smin().getSExtValue(), range.smax().getSExtValue());
}

std::string nn::getPlainMessage(cf::AssertOp op) {
  std::string message;
  for (char letter : op.getMsg()) {
    if (message.ends_with('{') && llvm::isDigit(letter))
      message += ' ';
    message += letter;
  }
  return message;
}

std::string Guard::describe(const Twine &message) const {
  if (isa<cf::AssertOp>(op))
    return message.str();
  return ("'" + op->getName().getStringRef() + "' op " + message).str();
}

void Guard::require(Condition holds, const Twine &message,
                    ArrayRef<Index> shown) {
  if (holds.constant() == true)
    return;
  Value condition = holds.value(builder);
  AssertOp::create(builder, condition, values(builder, shown),
                   describe(message));
}

void Guard::require(const ShapeRule &rule) {
  for (const ShapeRule::Constraint &constraint : rule.getConstraints()) {
    SmallVector<Index> shown{rule.materialize(builder, constraint.found),
                             rule.materialize(builder, constraint.bound)};
    for (Extent detail : constraint.details)
      shown.push_back(rule.materialize(builder, detail));
    require(constraint.exact ? shown[0] == shown[1] : shown[0] >= shown[1],
            constraint.message, shown);
  }
  for (const ShapeRule::IndexRange &range : rule.getIndexRanges()) {
    range.indices->set(builder.createOrFold<CheckRangeOp>(
        range.indices->get(),
        rule.materialize(builder, range.limit).value(builder),
        describe(range.message),
        range.ignore ? builder.getI64IntegerAttr(*range.ignore) : nullptr));
  }
}
