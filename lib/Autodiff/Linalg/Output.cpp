//===- Output.cpp - How a linalg op builds one result ---------------------===//

#include "Output.h"

#include "Combine.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

#include <limits>

using namespace mlir;
using namespace mlir::nn;

//===----------------------------------------------------------------------===//
// Recognizing a reduction
//===----------------------------------------------------------------------===//

namespace {
enum class Reduction : uint8_t { Sum, Product, Maximum, Minimum };

/// Follows an accumulator to the value that replaces it.
class ReductionMatcher {
public:
  explicit ReductionMatcher(Value accumulator);

  /// The one way in which `value` combines the accumulator with other values.
  std::optional<Reduction> match(Value value) {
    return extends(value) ? reduction : std::nullopt;
  }

private:
  bool extends(Value value);

  Value accumulator;
  SetVector<Value> dependents;
  std::optional<Reduction> reduction = Reduction::Sum;
  bool isSettled = false;
};
} // namespace

ReductionMatcher::ReductionMatcher(Value accumulator)
    : accumulator(accumulator) {
  dependents.insert(accumulator);
  for (size_t next = 0; next < dependents.size(); ++next) {
    for (OpOperand &use : dependents[next].getUses()) {
      Operation *user = use.getOwner();
      Operation *parent = user->getParentOp();
      if (!user->hasTrait<OpTrait::IsTerminator>())
        dependents.insert_range(user->getResults());
      else if (isa<scf::IfOp>(parent))
        dependents.insert(parent->getResult(use.getOperandNumber()));
      else
        dependents.insert_range(parent->getResults());
    }
  }
}

/// What the owner of `running` does, if that operand is the running value.
static std::optional<Reduction> reductionAt(OpOperand &running) {
  using namespace arith;
  Operation *op = running.getOwner();
  unsigned position = running.getOperandNumber();
  if (isa<AddFOp>(op) || (isa<SubFOp>(op) && position == 0) ||
      (isa<math::FmaOp>(op) && position == 2))
    return Reduction::Sum;
  if (isa<MulFOp>(op) || (isa<DivFOp>(op) && position == 0))
    return Reduction::Product;
  if (isa<MaximumFOp, MaxNumFOp>(op))
    return Reduction::Maximum;
  if (isa<MinimumFOp, MinNumFOp>(op))
    return Reduction::Minimum;
  return std::nullopt;
}

bool ReductionMatcher::extends(Value value) {
  if (value == accumulator)
    return true;
  Operation *op = value.getDefiningOp();
  if (!dependents.contains(value))
    return false;
  if (auto branch = dyn_cast<scf::IfOp>(op)) {
    unsigned position = cast<OpResult>(value).getResultNumber();
    return !dependents.contains(branch.getCondition()) &&
           extends(branch.thenYield().getOperand(position)) &&
           extends(branch.elseYield().getOperand(position));
  }
  if (auto choice = dyn_cast<arith::SelectOp>(op))
    return !dependents.contains(choice.getCondition()) &&
           extends(choice.getTrueValue()) && extends(choice.getFalseValue());
  if (isa<arith::ExtFOp, arith::TruncFOp>(op))
    return extends(op->getOperand(0));

  auto running =
      llvm::make_filter_range(op->getOpOperands(), [&](OpOperand &operand) {
        return dependents.contains(operand.get());
      });
  if (!llvm::hasSingleElement(running))
    return false;
  std::optional<Reduction> step = reductionAt(*running.begin());
  if (!step || (isSettled && step != reduction))
    return false;
  reduction = step;
  isSettled = true;
  return extends(running.begin()->get());
}

/// Turns `a > b ? a : b` and its kin into what they spell, if `a` or `b` is the
/// accumulator.
static void nameExtremum(arith::SelectOp choice, Value accumulator) {
  using enum arith::CmpFPredicate;
  auto test = choice.getCondition().getDefiningOp<arith::CmpFOp>();
  Value a = choice.getTrueValue(), b = choice.getFalseValue();
  if (!test || (a != accumulator && b != accumulator))
    return;
  bool isInOrder = test.getLhs() == a && test.getRhs() == b;
  bool isSwapped = test.getLhs() == b && test.getRhs() == a;
  bool isAbove = llvm::is_contained({OGT, OGE, UGT, UGE}, test.getPredicate());
  bool isBelow = llvm::is_contained({OLT, OLE, ULT, ULE}, test.getPredicate());
  if (!(isInOrder || isSwapped) || !(isAbove || isBelow))
    return;
  IRRewriter rewriter(choice);
  if (isAbove == isInOrder)
    rewriter.replaceOpWithNewOp<arith::MaximumFOp>(choice, a, b);
  else
    rewriter.replaceOpWithNewOp<arith::MinimumFOp>(choice, a, b);
}

static double identityOf(Reduction reduction) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  switch (reduction) {
  case Reduction::Sum:
    return -0.0;
  case Reduction::Product:
    return 1;
  default:
    return reduction == Reduction::Maximum ? -infinity : infinity;
  }
}

/// Leaves in `formula` only what it combines with the accumulator.
static std::optional<Reduction> extractTerm(Formula &formula,
                                            Value accumulator) {
  formula.getBody().walk(
      [&](arith::SelectOp choice) { nameExtremum(choice, accumulator); });
  formula.simplify();
  std::optional<Reduction> reduction =
      ReductionMatcher(accumulator).match(formula.getValue());
  if (!reduction)
    return std::nullopt;

  // These do not fold with an infinity, since a NaN loses to it.
  for (OpOperand &use : accumulator.getUses())
    if (Operation *op = use.getOwner();
        isa<arith::MaxNumFOp, arith::MinNumFOp>(op))
      op->getResult(0).replaceAllUsesWith(
          op->getOperand(1 - use.getOperandNumber()));
  auto b = ImplicitLocOpBuilder::atBlockBegin(accumulator.getLoc(),
                                              &formula.getBody());
  accumulator.replaceAllUsesWith(
      constant(b, accumulator.getType(), identityOf(*reduction)));
  formula.simplify();
  return reduction;
}

//===----------------------------------------------------------------------===//
// The slopes of each kind
//===----------------------------------------------------------------------===//

/// Reads, within `next`, the element of `tensor` that the point writes.
static Expr element(Formula &next, Expr tensor, const Access &access) {
  return tensor.wrap(next.add({tensor, access}));
}

/// How many of the points of each element pass `test`.
static Expr count(ImplicitLocOpBuilder &b, const Output &output,
                  function_ref<Expr(Formula &next, Expr term)> test) {
  const Formula &term = output.term;
  Formula ones = term.derive(b, [&](Formula &next) {
    Expr value = term.evaluate(b, next.getArguments());
    return convert(test(next, value), widen(value).getElementType());
  });
  return stopGradient(sumInto(b, ones, output.access));
}

/// The elements that no point writes keep their initial values.
static void setOverwriteSlopes(ImplicitLocOpBuilder &b, Output &output) {
  if (output.access.isSurjective(output.term.extents)) {
    output.init = nullptr;
    return;
  }
  Expr writes = count(b, output, [&](Formula &, Expr) {
    return constant(b, b.getI1Type(), 1);
  });
  output.throughInit = [=](Expr change) {
    return select(eq(writes, 0), change, 0);
  };
}

/// Ties share evenly, the initial value among them. A NaN ties with nothing,
/// and zero times its infinite share then passes it on.
static void setExtremumSlopes(ImplicitLocOpBuilder &b, Output &output,
                              Value result) {
  Expr best = stopGradient({b, result});
  auto wins = [best, access = output.access](Formula &next, Expr term) {
    return eq(term, element(next, best, access));
  };
  Expr ties = count(b, output, wins);
  Expr initWins = eq(best, best.wrap(output.init));
  Type type = best.getElementType();
  Expr share =
      convert(1 / (ties + convert(initWins, ties.getElementType())), type);

  output.throughInit = [=](Expr change) {
    return change * (convert(initWins, type) * share);
  };
  output.weigh = [=, access = output.access](const Formula &term, Formula &next,
                                             Expr change) {
    Expr value = term.evaluate(change.getBuilder(), next.getArguments());
    return change *
           (convert(wins(next, value), type) * element(next, share, access));
  };
}

/// The product of the elements before each along `axis`, or of those after it.
static Expr multiplyEarlier(Expr x, int64_t axis, bool isReversed) {
  // Only the first place holds a term. Adding -0 changes no sign.
  Expr start = shift(fullLike(x, -0.0), axis, isReversed, 1);
  return cumsum(start, shift(x, axis, isReversed, 1), axis, isReversed);
}

/// `access` with further axes, so that each point has an element of its own.
static Access separatePoints(MLIRContext *context, Access access,
                             ArrayRef<Index> extents) {
  for (unsigned loop : llvm::reverse(llvm::seq<unsigned>(extents.size()))) {
    AffineExpr counter = getAffineDimExpr(loop, context);
    if (access.isInjective(extents) ||
        llvm::is_contained(access.subscripts, counter))
      continue;
    access.subscripts.push_back(counter);
    access.shape.push_back(extents[loop]);
  }
  return access;
}

/// The slope in a term is the product of those before it and those after it. A
/// quotient would fail at a zero, and its derivatives would cancel beside one.
static void setProductSlopes(ImplicitLocOpBuilder &b, Output &output) {
  Access access = output.access;
  Access points = separatePoints(b.getContext(), access, output.term.extents);
  Expr terms = multiplyInto(b, output.term, points);
  SmallVector<Index> lines = access.shape;
  int64_t axis = std::ssize(lines);
  lines.push_back(1);
  for (Index extent : ArrayRef(points.shape).drop_front(axis))
    lines.back() = lines.back() * extent;
  // Either side may leave the range that their product is in.
  Expr wide = convert(reshape(terms, folded(b, lines)), b.getF64Type());
  Expr init(b, output.init);
  Expr others = multiplyEarlier(wide, axis, /*isReversed=*/false) *
                multiplyEarlier(wide, axis, /*isReversed=*/true) *
                broadcastAlong(convert(init, b.getF64Type()), wide, axis);
  Expr slopes =
      reshape(convert(others, terms.getElementType()), shapeOf(terms));

  Expr all = multiplyInto(b, output.term, access);
  output.throughInit = [=](Expr change) { return change * all; };
  output.weigh = [=](const Formula &, Formula &next, Expr change) {
    return change * element(next, slopes, points);
  };
}

static LogicalResult emitUnknownReduction(OpResult result) {
  InFlightDiagnostic error = emitError(result.getLoc())
                             << "'" << result.getOwner()->getName()
                             << "' op cannot be differentiated: result #"
                             << result.getResultNumber()
                             << " depends on the order of the iterations";
  error.attachNote()
      << "an element that several iterations write must be a sum, product, "
         "maximum or minimum of terms that read no running value; write any "
         "other recurrence as an 'scf.for'";
  return error;
}

FailureOr<Output> Output::of(ImplicitLocOpBuilder &b, OpResult result) {
  FailureOr<Formula> formula = Formula::of(b, result);
  if (failed(formula))
    return failure();
  Output output;
  Formula &term = output.term = std::move(*formula);
  auto op = dyn_cast<linalg::LinalgOp>(result.getOwner());
  if (!op) {
    output.access =
        Access::along(b.getContext(),
                      llvm::to_vector(llvm::seq<unsigned>(term.extents.size())),
                      term.extents);
    return output;
  }

  auto accumulates = [&](unsigned operand) {
    return !term.reads[operand].access->isInjective(term.extents);
  };
  unsigned own = op.getNumDpsInputs() + result.getResultNumber();
  output.init = term.reads[own].source;
  output.access = *term.reads[own].access;
  std::optional<Reduction> reduction;
  if (accumulates(own)) {
    reduction = extractTerm(term, term.getArgument(own));
    if (!reduction)
      return emitUnknownReduction(result);
  }
  for (unsigned other :
       llvm::seq<unsigned>(op.getNumDpsInputs(), op->getNumOperands()))
    if (term.isUsed(other) && accumulates(other))
      return emitUnknownReduction(result);

  if (!reduction)
    setOverwriteSlopes(b, output);
  else if (reduction == Reduction::Product)
    setProductSlopes(b, output);
  else if (reduction != Reduction::Sum)
    setExtremumSlopes(b, output, result);
  return output;
}
