//===- LinalgChecks.cpp - Checks for structured ops -----------------------===//

#include "Guard.h"

#include "nn/Dialect/NN/Transforms/DerivativeHints.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/PatternMatch.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

#include <string>
#include <utility>

using namespace mlir;
using namespace mlir::nn;

//===----------------------------------------------------------------------===//
// Operands against loops
//===----------------------------------------------------------------------===//

namespace {
struct Span {
  Index lowest;
  Index highest;
};
} // namespace

/// Returns what an indexing expression covers, given loops that are not empty.
static Span spanOf(AffineExpr expr, ArrayRef<Index> trips) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return {constant.getValue(), constant.getValue()};
  if (auto loop = dyn_cast<AffineDimExpr>(expr))
    return {0, trips[loop.getPosition()] - 1};
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Span lhs = spanOf(binary.getLHS(), trips);
  Span rhs = spanOf(binary.getRHS(), trips);
  // In a pure affine expression, all but a sum has a constant on the right.
  Index factor = rhs.lowest;
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return {lhs.lowest + rhs.lowest, lhs.highest + rhs.highest};
  case AffineExprKind::Mul:
    if (factor.upperBound() < 0)
      return {lhs.highest * factor, lhs.lowest * factor};
    return {lhs.lowest * factor, lhs.highest * factor};
  case AffineExprKind::FloorDiv:
    return {floorDiv(lhs.lowest, factor), floorDiv(lhs.highest, factor)};
  case AffineExprKind::CeilDiv:
    return {ceilDiv(lhs.lowest, factor), ceilDiv(lhs.highest, factor)};
  default: {
    Condition wraps =
        floorDiv(lhs.lowest, factor) != floorDiv(lhs.highest, factor);
    return {wraps.select(0, mod(lhs.lowest, factor)),
            wraps.select(factor - 1, mod(lhs.highest, factor))};
  }
  }
}

/// A read that every iteration makes at a loop's counter is checked once, like
/// an operand. It then needs no clamp, and its derivative can follow the loop.
static bool isCheckedOnce(tensor::ExtractOp extract, Value position) {
  Operation *op = extract->getParentOp();
  return isa<linalg::LinalgOp>(op) &&
         position.getDefiningOp<linalg::IndexOp>() &&
         !op->isAncestor(extract.getTensor().getParentBlock()->getParentOp());
}

static std::string outOfRange(tensor::ExtractOp extract, size_t axis) {
  return llvm::formatv("index is out of range for axis {0} of {1}", axis,
                       extract.getTensor().getType());
}

static void guardCounters(tensor::ExtractOp extract, ArrayRef<Index> trips,
                          Condition isEmpty) {
  Guard guard(extract, extract->getParentOp());
  for (auto [axis, position] : llvm::enumerate(extract.getIndices())) {
    if (!isCheckedOnce(extract, position))
      continue;
    Index count = trips[position.getDefiningOp<linalg::IndexOp>().getDim()];
    guard.require(isEmpty | (guard.extent(extract.getTensor(), axis) >= count),
                  outOfRange(extract, axis), {});
  }
}

/// Upstream's search for this skips an operand with a window or a diagonal.
static std::pair<Value, unsigned> firstAxisOf(linalg::LinalgOp op,
                                              unsigned loop) {
  AffineExpr counter = getAffineDimExpr(loop, op.getContext());
  for (OpOperand &operand : op->getOpOperands())
    if (std::optional<unsigned> axis =
            op.getMatchingIndexingMap(&operand).getResultPosition(counter))
      return {operand.get(), *axis};
  llvm_unreachable("the verifier requires every loop to have an extent");
}

static void guardOperands(linalg::LinalgOp op) {
  Guard guard(op);
  SmallVector<Index> trips;
  SmallVector<std::pair<Value, unsigned>> sources;
  Condition isEmpty = false;
  for (unsigned loop : llvm::seq(op.getNumLoops())) {
    auto [operand, axis] = firstAxisOf(op, loop);
    sources.emplace_back(operand, axis);
    trips.push_back(guard.extent(operand, axis));
    isEmpty = isEmpty | (trips.back() == 0);
  }
  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    for (auto [axis, expr] : llvm::enumerate(map.getResults())) {
      Index extent = guard.extent(operand.get(), axis);
      std::string found = ("operand #" + Twine(operand.getOperandNumber()) +
                           " has extent {0} on axis " + Twine(axis))
                              .str();
      if (auto loop = dyn_cast<AffineDimExpr>(expr)) {
        if (sources[loop.getPosition()] ==
            std::pair(operand.get(), static_cast<unsigned>(axis)))
          continue;
        Index count = trips[loop.getPosition()];
        guard.require(extent == count,
                      found + ", but loop " + Twine(loop.getPosition()) +
                          " has {1}",
                      {extent, count});
      } else if (expr.isPureAffine() && map.getNumSymbols() == 0) {
        Span span = spanOf(expr, trips);
        guard.require(isEmpty | ((span.lowest >= 0) & (span.highest < extent)),
                      found + ", but is indexed from {1} to {2}",
                      {extent, span.lowest, span.highest});
      }
    }
  }
  for (auto extract : op.getBlock()->getOps<tensor::ExtractOp>())
    guardCounters(extract, trips, isEmpty);
}

//===----------------------------------------------------------------------===//
// Reads, divisions and assertions in the body
//
// A kernel cannot stop halfway. So each doubtful position or divisor is
// clamped, and a probe runs first: a copy of the op that only finds out whether
// any clamp would bite.
//===----------------------------------------------------------------------===//

namespace {
struct Hazard {
  Operation *op;
  /// Chooses the operand of `op` if it is safe, and otherwise a safe value.
  arith::SelectOp clamp;
  std::string message;
};
} // namespace

static void clampRead(tensor::ExtractOp extract,
                      SmallVectorImpl<Hazard> &hazards) {
  for (auto [axis, operand] : llvm::enumerate(extract.getIndicesMutable())) {
    if (isCheckedOnce(extract, operand.get()))
      continue;
    Guard guard(extract);
    ImplicitLocOpBuilder &builder = guard.getBuilder();
    Index position = guard.bounded(operand.get());
    Index extent = guard.extent(extract.getTensor(), axis);
    Condition isInside = (position >= 0) & (position < extent);
    if (isInside.constant() == true)
      continue;
    Value flag = isInside.value(builder);
    auto clamp = arith::SelectOp::create(builder, flag, operand.get(),
                                         Index(0).value(builder));
    operand.set(clamp);
    hazards.push_back({extract, clamp, outOfRange(extract, axis)});
  }
}

/// An assertion has nothing to clamp, so its clamp only holds the condition.
static Hazard getHazard(cf::AssertOp assertion) {
  OpBuilder builder(assertion);
  Value holds = assertion.getArg();
  return {
      assertion,
      arith::SelectOp::create(builder, assertion.getLoc(), holds, holds, holds),
      getPlainMessage(assertion)};
}

static void eraseAssertions(Operation *root) {
  root->walk([](cf::AssertOp assertion) { assertion.erase(); });
}

/// The outermost `scf.while` around `inner` in the body of `op`, if any.
static scf::WhileOp outermostWhile(linalg::LinalgOp op, Operation *inner) {
  scf::WhileOp found;
  for (; inner != op; inner = inner->getParentOp())
    if (auto loop = dyn_cast<scf::WhileOp>(inner))
      found = loop;
  return found;
}

/// Whether a failure of `inner` can be carried out of the body of `op`.
static bool canProbe(linalg::LinalgOp op, Operation *inner) {
  Operation *parent = inner->getParentOp();
  if (parent == op)
    return true;
  // Only the probe loses this op, and a loop around it must stop in both.
  if (hasCustomRule(parent))
    return inner->getParentRegion() == &parent->getRegion(0) &&
           !outermostWhile(op, parent) && canProbe(op, parent);
  return isa<scf::ForOp, scf::IfOp, scf::WhileOp>(parent) &&
         canProbe(op, parent);
}

/// Clamps every hazard in the body, and returns those that a probe can find.
/// The others are checked where they stand.
static SmallVector<Hazard> clampHazards(linalg::LinalgOp op) {
  SmallVector<Hazard> hazards;
  op->walk([&](Operation *inner) {
    if (auto extract = dyn_cast<tensor::ExtractOp>(inner))
      clampRead(extract, hazards);
    else if (isDoubtfulDivision(inner))
      hazards.push_back({inner, clampDivisor(inner), divisionFailure.str()});
  });
  // The last hazard that bites is reported, and that should be the first
  // assertion: it is there to explain why the ops after it would fail.
  op->walk<WalkOrder::PostOrder, ReverseIterator>(
      [&](cf::AssertOp assertion) { hazards.push_back(getHazard(assertion)); });
  llvm::erase_if(hazards, [&](Hazard &hazard) {
    if (canProbe(op, hazard.op))
      return false;
    Guard guard(hazard.op);
    guard.require(Condition(guard.getBuilder(), hazard.clamp.getCondition()),
                  hazard.message, {});
    return true;
  });
  return hazards;
}

static Value zeroBefore(RewriterBase &rewriter, Operation *op) {
  rewriter.setInsertionPoint(op);
  return arith::ConstantIntOp::create(rewriter, op->getLoc(), 0, 32);
}

/// Makes `code` a result of the branch that defines it, zero on the other side.
static Value passOut(RewriterBase &rewriter, scf::IfOp branch, Value code) {
  Value zero = zeroBefore(rewriter, branch);
  SmallVector<Type> types(branch.getResultTypes());
  types.push_back(code.getType());
  auto wider = scf::IfOp::create(rewriter, branch.getLoc(), types,
                                 branch.getCondition());
  for (auto [from, to] : llvm::zip(branch->getRegions(), wider->getRegions())) {
    to.takeBody(from);
    scf::IfOp::ensureTerminator(to, rewriter, branch.getLoc());
    Operation *yield = to.front().getTerminator();
    yield->insertOperands(yield->getNumOperands(),
                          code.getParentRegion() == &to ? code : zero);
  }
  rewriter.replaceOp(branch, wider.getResults().drop_back());
  return wider.getResults().back();
}

/// Makes the largest `code` of any iteration a result of the loop.
static Value passOut(RewriterBase &rewriter, scf::ForOp loop, Value code) {
  FailureOr<LoopLikeOpInterface> wider = loop.replaceWithAdditionalYields(
      rewriter, zeroBefore(rewriter, loop), false,
      [&](OpBuilder &builder, Location loc, ArrayRef<BlockArgument> largest) {
        return SmallVector<Value>{
            arith::MaxSIOp::create(builder, loc, largest.front(), code)};
      });
  return (*wider)->getResults().back();
}

/// Ends the loop once `code` is not zero, and makes it a result. Otherwise a
/// search that runs off its table would read the clamped position for ever.
static Value passOut(RewriterBase &rewriter, scf::WhileOp loop, Value code) {
  Value zero = zeroBefore(rewriter, loop);
  Location loc = loop.getLoc();
  bool isBefore = code.getParentRegion() == &loop.getBefore();
  SmallVector<Type> types(loop.getResultTypes());
  types.push_back(code.getType());
  SmallVector<Value> inits(loop.getInits());
  inits.push_back(zero);
  auto wider = scf::WhileOp::create(rewriter, loc, types, inits);
  wider->setDiscardableAttrs(loop->getDiscardableAttrDictionary());
  wider.getBefore().takeBody(loop.getBefore());
  wider.getAfter().takeBody(loop.getAfter());
  rewriter.replaceOp(loop, wider.getResults().drop_back());

  Value last = wider.getBefore().addArgument(code.getType(), loc);
  wider.getAfter().addArgument(code.getType(), loc);
  wider.getYieldOp().getResultsMutable().append(isBefore ? zero : code);
  Value seen = isBefore ? code : last;
  scf::ConditionOp exit = wider.getConditionOp();
  exit.getArgsMutable().append(seen);
  rewriter.setInsertionPoint(exit);
  Value isSound = arith::CmpIOp::create(rewriter, loc, arith::CmpIPredicate::eq,
                                        seen, zero);
  exit.getConditionMutable().set(
      arith::AndIOp::create(rewriter, loc, exit.getCondition(), isSound));
  return wider.getResults().back();
}

/// A value in `block` that is `number` if `clamp` has bitten, and else 0.
static Value passOut(RewriterBase &rewriter, arith::SelectOp clamp,
                     size_t number, Block *block) {
  Location loc = clamp.getLoc();
  Value zero = zeroBefore(rewriter, clamp);
  Value code = arith::ConstantIntOp::create(rewriter, loc, number, 32);
  code =
      arith::SelectOp::create(rewriter, loc, clamp.getCondition(), zero, code);
  while (code.getParentBlock() != block)
    code = TypeSwitch<Operation *, Value>(code.getParentBlock()->getParentOp())
               .Case<scf::ForOp, scf::IfOp, scf::WhileOp>([&](auto parent) {
                 return passOut(rewriter, parent, code);
               });
  return code;
}

/// Ends the `body` of a probe, which yields the highest number (from 1) of any
/// hazard that bites, or else 0.
static void yieldFailure(RewriterBase &rewriter, Block *body,
                         ArrayRef<arith::SelectOp> clamps) {
  Value largest = body->getArguments().back();
  for (auto [number, clamp] : llvm::enumerate(clamps)) {
    Value code = passOut(rewriter, clamp, number + 1, body);
    rewriter.setInsertionPointToEnd(body);
    largest = arith::MaxSIOp::create(rewriter, code.getLoc(), largest, code);
  }
  linalg::YieldOp::create(rewriter, largest.getLoc(), largest);
}

/// Builds the probe for `hazards` before `op`, and returns what it finds.
static Value buildProbe(linalg::LinalgOp op, ArrayRef<Hazard> hazards) {
  IRRewriter rewriter(op);
  Location loc = op.getLoc();
  Value zero = zeroBefore(rewriter, op);
  Value empty = tensor::EmptyOp::create(rewriter, loc, ArrayRef<int64_t>(),
                                        zero.getType());
  Value none = linalg::FillOp::create(rewriter, loc, zero, empty).getResult(0);
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  maps.push_back(AffineMap::get(op.getNumLoops(), 0, op.getContext()));

  SmallVector<arith::SelectOp> clamps;
  auto probe = linalg::GenericOp::create(
      rewriter, loc, none.getType(), op->getOperands(), none, maps,
      SmallVector(op.getNumLoops(), utils::IteratorType::reduction),
      [&](OpBuilder &builder, Location, ValueRange arguments) {
        IRMapping mapping;
        mapping.map(op.getBlock()->getArguments(), arguments);
        for (Operation &inner : op.getBlock()->without_terminator())
          builder.clone(inner, mapping);
        for (const Hazard &hazard : hazards)
          clamps.push_back(cast<arith::SelectOp>(
              mapping.lookup(static_cast<Operation *>(hazard.clamp))));
      });
  inlineHints(probe);
  eraseAssertions(probe);
  yieldFailure(rewriter, probe.getBody(), clamps);
  for (Operation &inner :
       llvm::make_early_inc_range(llvm::reverse(*probe.getBody())))
    if (isOpTriviallyDead(&inner))
      rewriter.eraseOp(&inner);

  rewriter.setInsertionPoint(op);
  Value code = tensor::ExtractOp::create(rewriter, loc, probe.getResult(0),
                                         ValueRange());
  return arith::IndexCastOp::create(rewriter, loc, rewriter.getIndexType(),
                                    code);
}

void nn::guardLinalgOp(linalg::LinalgOp op) {
  if (!op.hasPureTensorSemantics())
    return;
  guardOperands(op);
  SmallVector<Hazard> hazards = clampHazards(op);
  if (hazards.empty())
    return eraseAssertions(op);
  Value failure = buildProbe(op, hazards);
  // A device runs the kernel before the host has seen what the probe found.
  IRRewriter rewriter(op);
  for (Hazard &hazard : hazards)
    if (scf::WhileOp loop = outermostWhile(op, hazard.op))
      passOut(rewriter, hazard.clamp, 1, loop->getBlock());
  for (auto [number, hazard] : llvm::enumerate(hazards)) {
    Guard guard(hazard.op, op);
    guard.require(Index(guard.getBuilder(), failure) != Index(number + 1),
                  hazard.message, {});
  }
  eraseAssertions(op);
}
