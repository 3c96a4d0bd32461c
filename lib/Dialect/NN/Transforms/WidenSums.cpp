//===- WidenSums.cpp - Running sums of f16 and bf16 in f32 ----------------===//
//
// A running sum passes through many values: a loop's carry, the branches and
// inner loops in its body, the slices that are updated in place. These are
// found by following uses from the accumulator, and all become f32 together.
// Terms are extended as they join, and the total is rounded once.
//
//===----------------------------------------------------------------------===//

#include "nn/Dialect/Expr.h"
#include "nn/Dialect/NN/Transforms/Passes.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::nn {
#define GEN_PASS_DEF_WIDENSUMSPASS
#include "nn/Dialect/NN/Transforms/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;
using linalg::GenericOp;
using Values = SmallVector<Value, 2>;

static bool isNarrow(Value value) {
  return isa<Float16Type, BFloat16Type>(getElementTypeOrSelf(value));
}

static bool onlyChooses(Operation *op) {
  return isa<arith::MaximumFOp, arith::MaxNumFOp, arith::MinimumFOp,
             arith::MinNumFOp, arith::SelectOp>(op);
}

/// Whether `op` is a step of an accumulation. A loop only sums, but the body of
/// a reduction may combine in any way.
static bool accumulates(Operation *op) {
  if (isa<arith::AddFOp, arith::SubFOp>(op))
    return true;
  return op->getParentOfType<GenericOp>() && !onlyChooses(op) &&
         op->hasTrait<OpTrait::SameOperandsAndResultType>();
}

static Values outputOf(GenericOp op, OpOperand *init) {
  if (!op.isDpsInit(init))
    return {};
  return {op.getMatchingBlockArgument(init), op.getTiedOpResult(init)};
}

/// The values that take their element type from `use`.
static Values receiversOf(OpOperand &use) {
  Operation *user = use.getOwner();
  unsigned position = use.getOperandNumber();
  if (isa<scf::YieldOp>(user)) {
    Operation *parent = user->getParentOp();
    if (auto loop = dyn_cast<scf::ForOp>(parent))
      return {loop.getRegionIterArg(position), loop.getResult(position)};
    if (auto loop = dyn_cast<scf::WhileOp>(parent))
      return {loop.getBeforeArguments()[position]};
    return {parent->getResult(position)};
  }
  return TypeSwitch<Operation *, Values>(user)
      .Case([&](scf::ForOp loop) -> Values {
        return {loop.getTiedLoopRegionIterArg(&use),
                loop.getTiedLoopResult(&use)};
      })
      .Case([&](scf::WhileOp loop) -> Values {
        return {loop.getBeforeArguments()[position]};
      })
      .Case([&](scf::ConditionOp condition) -> Values {
        scf::WhileOp loop = condition.getParentOp();
        return {loop.getAfterArguments()[position - 1],
                loop.getResult(position - 1)};
      })
      .Case([&](GenericOp op) { return outputOf(op, &use); })
      .Case([&](linalg::YieldOp) {
        auto op = dyn_cast<GenericOp>(user->getParentOp());
        return op ? outputOf(op, op.getDpsInitOperand(position)) : Values();
      })
      .Case<BarrierOp, ReshapeOp, ScatterAddOp, TransposeOp>(
          [&](Operation *op) {
            return position == 0 ? Values{op->getResult(0)} : Values();
          })
      .Case<tensor::CastOp, tensor::CollapseShapeOp, tensor::ExpandShapeOp,
            tensor::ExtractOp, tensor::ExtractSliceOp, tensor::InsertOp,
            tensor::InsertSliceOp>(
          [](Operation *op) { return Values{op->getResult(0)}; })
      .Default([](Operation *op) {
        return accumulates(op) || onlyChooses(op) ? Values{op->getResult(0)}
                                                  : Values();
      });
}

static bool ignoresElements(OpOperand &use) {
  return isa<tensor::DimOp>(use.getOwner()) ||
         (isa<BarrierOp>(use.getOwner()) && use.getOperandNumber() > 0);
}

static Value extend(ImplicitLocOpBuilder &b, Value term) {
  // A reduction starts from a fill without reading it.
  if (auto fill = term.getDefiningOp<linalg::FillOp>();
      fill && isNarrow(fill.value())) {
    Value empty =
        tensor::EmptyOp::create(b, shapeOf({b, fill.output()}), b.getF32Type());
    Value filled =
        linalg::FillOp::create(b, extend(b, fill.value()), empty).getResult(0);
    return castTo({b, filled},
                  cast<ShapedType>(term.getType()).clone(b.getF32Type()));
  }
  // The products of a contraction are exact in f32, and cannot overflow it.
  if (auto product = term.getDefiningOp<arith::MulFOp>();
      product && product->getParentOfType<GenericOp>() &&
      isNarrow(product.getLhs())) {
    Expr left = widen({b, product.getLhs()});
    return left * widen({b, product.getRhs()});
  }
  return widen({b, term});
}

namespace {
/// The values under one op, and its results, that an accumulator flows into.
class RunningSum {
public:
  /// The sum that `start`, an operand of the scope, begins.
  explicit RunningSum(OpOperand &start);

  bool rounds() const {
    return llvm::any_of(values, [](Value value) {
      return value.getDefiningOp() && accumulates(value.getDefiningOp());
    });
  }
  /// Whether anything sees the sum before it is complete.
  bool isObserved() const {
    return isRead || llvm::count_if(scope->getResults(), [&](Value result) {
                       return values.contains(result);
                     }) != 1;
  }
  void widen();

private:
  Operation *scope;
  SetVector<Value> values;
  bool isRead = false;
};
} // namespace

RunningSum::RunningSum(OpOperand &start) : scope(start.getOwner()) {
  values.insert_range(receiversOf(start));
  for (size_t next = 0; next < values.size(); ++next) {
    if (values[next].getDefiningOp() == scope)
      continue;
    for (OpOperand &use : values[next].getUses()) {
      Values receivers = receiversOf(use);
      isRead |= receivers.empty() && !ignoresElements(use);
      values.insert_range(receivers);
    }
  }
}

void RunningSum::widen() {
  SmallVector<OpOperand *> joining, leaving;
  auto isWide = [&](Value value) { return values.contains(value); };
  scope->walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands())
      if (isNarrow(use.get()) && !isWide(use.get()) &&
          llvm::any_of(receiversOf(use), isWide))
        joining.push_back(&use);
  });
  for (Value value : values)
    for (OpOperand &use : value.getUses())
      if (!ignoresElements(use) && llvm::none_of(receiversOf(use), isWide))
        leaving.push_back(&use);

  Type narrow = getElementTypeOrSelf(values.front());
  Type f32 = Float32Type::get(scope->getContext());
  for (Value value : values) {
    auto tensor = dyn_cast<ShapedType>(value.getType());
    value.setType(tensor ? tensor.clone(f32) : f32);
  }
  for (OpOperand *use : joining) {
    ImplicitLocOpBuilder b(use->getOwner()->getLoc(), use->getOwner());
    use->set(extend(b, use->get()));
  }
  DenseMap<Value, Value> rounded;
  for (OpOperand *use : leaving) {
    Value wide = use->get();
    ImplicitLocOpBuilder b(wide.getLoc(), wide.getContext());
    b.setInsertionPointAfterValue(wide);
    if (!rounded.contains(wide))
      rounded[wide] = convert({b, wide}, narrow);
    use->set(rounded[wide]);
  }
}

static void widenCarries(LoopLikeOpInterface loop) {
  for (OpOperand &init : loop.getInitsMutable())
    if (isNarrow(init.get()))
      if (RunningSum sum(init); sum.rounds() && !sum.isObserved())
        sum.widen();
}

static void widenOutputs(GenericOp op) {
  if (!op.hasPureTensorSemantics())
    return;
  for (OpOperand &init : op.getDpsInitsMutable()) {
    if (isNarrow(init.get()) &&
        !op.getMatchingIndexingMap(&init).isPermutation())
      if (RunningSum sum(init); sum.rounds())
        sum.widen();
  }
}

/// A named op fixes the types in its body.
static void generalize(linalg::LinalgOp op) {
  if (!op.hasPureTensorSemantics() || op.getNumReductionLoops() == 0 ||
      llvm::none_of(op.getDpsInits(), isNarrow))
    return;
  IRRewriter rewriter(op);
  (void)linalg::generalizeNamedOp(rewriter, op);
}

namespace {
struct WidenSums : nn::impl::WidenSumsPassBase<WidenSums> {
  void runOnOperation() override {
    getOperation()->walk(generalize);
    // Outermost first: the sum of an inner loop may be part of an outer one.
    SmallVector<Operation *> ops;
    getOperation()->walk<WalkOrder::PreOrder>(
        [&](Operation *op) { ops.push_back(op); });
    for (Operation *op : ops)
      TypeSwitch<Operation *>(op)
          .Case<scf::ForOp, scf::WhileOp>(widenCarries)
          .Case<GenericOp>(widenOutputs)
          .Case([](ScatterAddOp scatter) {
            if (isNarrow(scatter))
              RunningSum(scatter->getOpOperand(0)).widen();
          });
  }
};
} // namespace
