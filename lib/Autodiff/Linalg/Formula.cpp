//===- Formula.cpp - A scalar for each point of a nest --------------------===//

#include "Formula.h"

#include "nn/Dialect/NN/Builders/Shapes.h"
#include "nn/Dialect/NN/Transforms/DerivativeHints.h"
#include "nn/Dialect/NN/Transforms/InlineCalls.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SCF/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::nn;

/// The most iterations of a loop that is unrolled for the gathers in it.
static constexpr uint64_t kMaxUnrolled = 64;

Formula::Formula(ImplicitLocOpBuilder &b, ArrayRef<Index> extents)
    : extents(extents),
      function(func::FuncOp::create(
          b.getLoc(), "formula",
          b.getFunctionType(SmallVector<Type>(extents.size(), b.getIndexType()),
                            {}))) {
  function->addEntryBlock();
}

BlockArgument Formula::add(Read read) {
  Type type = read.source.getType();
  if (read.access)
    type = getElementTypeOrSelf(type);
  reads.push_back(std::move(read));
  return getBody().addArgument(type, function->getLoc());
}

Expr Formula::evaluate(ImplicitLocOpBuilder &b, ValueRange arguments,
                       IRMapping &copies) const {
  copies.map(getArguments(), arguments);
  for (Operation &op : getBody().without_terminator())
    b.clone(op, copies);
  return {b, copies.lookup(getValue())};
}

Expr Formula::evaluate(ImplicitLocOpBuilder &b, ValueRange arguments) const {
  IRMapping copies;
  return evaluate(b, arguments, copies);
}

Formula Formula::derive(ImplicitLocOpBuilder &b,
                        function_ref<Value(Formula &)> build) const {
  Formula next(b, extents);
  for (const Read &read : reads)
    next.add(read);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToEnd(&next.getBody());
  Value value = build(next);
  if (!value)
    return {};
  func::ReturnOp::create(b, value);
  next.simplify();
  return next;
}

Formula Formula::map(ImplicitLocOpBuilder &b,
                     function_ref<Expr(Expr)> function) const {
  return derive(b, [&](Formula &next) {
    return function(evaluate(b, next.getArguments()));
  });
}

Formula Formula::restrict(ImplicitLocOpBuilder &b, unsigned loop, Index start,
                          Index size) const {
  Value first = start.value(b);
  Formula part = derive(b, [&](Formula &next) {
    Expr shift(b, next.add({first, std::nullopt}));
    SmallVector<Value> arguments = next.getArguments();
    arguments[loop] = shift + shift.wrap(arguments[loop]);
    return evaluate(b, arguments);
  });
  part.extents[loop] = size;
  for (auto [number, read] : llvm::enumerate(part.reads)) {
    if (!read.access || !part.isUsed(number))
      continue;
    auto &[subscripts, shape] = *read.access;
    SmallVector<Index> offsets;
    for (auto [subscript, extent] : llvm::zip_equal(subscripts, shape)) {
      offsets.push_back(start *
                        LinearForm(subscript, extents.size()).steps[loop]);
      extent = subscript == b.getAffineDimExpr(loop) ? size
                                                     : extent - offsets.back();
    }
    read.source = tensor::ExtractSliceOp::create(
        b, read.source, folded(b, offsets), folded(b, shape),
        Shape(shape.size(), b.getIndexAttr(1)));
  }
  return part;
}

void Formula::simplify() {
  MLIRContext *context = function->getContext();
  RewritePatternSet patterns(context);
  if (contains<scf::ForOp, scf::IfOp>()) {
    scf::ForOp::getCanonicalizationPatterns(patterns, context);
    scf::IfOp::getCanonicalizationPatterns(patterns, context);
  }
  // Not reaching a fixed point only leaves the code longer.
  (void)applyPatternsGreedily(
      function->getBody(), std::move(patterns),
      GreedyRewriteConfig().setRegionSimplificationLevel(
          GreedySimplifyRegionLevel::Disabled));
}

std::optional<unsigned> Formula::getLoop(Value value) const {
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument || argument.getOwner() != &getBody() ||
      argument.getArgNumber() >= extents.size())
    return std::nullopt;
  return argument.getArgNumber();
}

SmallVector<Access, 0> Formula::getUsedAccesses() const {
  SmallVector<Access, 0> accesses;
  for (auto [number, read] : llvm::enumerate(reads))
    if (isUsed(number) && read.access)
      accesses.push_back(*read.access);
  return accesses;
}

bool Formula::variesAlong(unsigned loop) const {
  for (const Access &access : getUsedAccesses())
    for (AffineExpr subscript : access.subscripts)
      if (subscript.isFunctionOfDim(loop))
        return true;
  return !getBody().getArgument(loop).use_empty();
}

//===----------------------------------------------------------------------===//
// Reading an op
//===----------------------------------------------------------------------===//

/// Prefers an axis whose extent is static.
static Index extentOfLoop(ImplicitLocOpBuilder &b, linalg::LinalgOp op,
                          unsigned loop) {
  SmallVector<std::pair<Value, unsigned>> axes;
  for (OpOperand &operand : op->getOpOperands())
    for (auto [axis, subscript] :
         llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults()))
      if (subscript == b.getAffineDimExpr(loop))
        axes.emplace_back(operand.get(), axis);
  for (auto [tensor, axis] : axes)
    if (!cast<ShapedType>(tensor.getType()).isDynamicDim(axis))
      return Index::extent(b, tensor, axis);
  return Index::extent(b, axes.front().first, axes.front().second);
}

static Read readOperand(ImplicitLocOpBuilder &b, Value operand, AffineMap map,
                        ArrayRef<Index> extents) {
  if (!isa<ShapedType>(operand.getType()))
    return {operand, std::nullopt};
  Access access{Subscripts(map.getResults()), {}};
  for (auto [axis, subscript] : llvm::enumerate(access.subscripts)) {
    auto loop = dyn_cast<AffineDimExpr>(subscript);
    access.shape.push_back(loop ? extents[loop.getPosition()]
                                : Index::extent(b, operand, axis));
  }
  return {operand, access};
}

static bool isInCustomRule(Operation *op) {
  Operation *parent = op->getParentOp();
  return parent && ((hasCustomRule(parent) &&
                     op->getParentRegion()->getRegionNumber() == 1) ||
                    isInCustomRule(parent));
}

static LogicalResult removeCalls(func::FuncOp function, Operation *scope) {
  inlineCalls(function, scope);
  WalkResult search = function.walk([](func::CallOp call) -> WalkResult {
    // That region is only copied, and may call the function that it stands in.
    if (isInCustomRule(call))
      return WalkResult::advance();
    return call.emitOpError("cannot be differentiated: ")
           << call.getCalleeAttr()
           << " is recursive, or does not have exactly one block";
  });
  return failure(search.wasInterrupted());
}

/// A gather has one position for each point only outside a loop.
static void unrollGathers(func::FuncOp function) {
  function.walk([](scf::ForOp loop) {
    std::optional<APInt> trips = loop.getStaticTripCount();
    if (trips && trips->ule(kMaxUnrolled) &&
        loop.walk([](tensor::ExtractOp) { return WalkResult::interrupt(); })
            .wasInterrupted())
      (void)loopUnrollFull(loop);
  });
}

/// Null unless `index` is a linear function of the counters.
AffineExpr Formula::asSubscript(Value index) const {
  MLIRContext *context = index.getContext();
  if (std::optional<unsigned> loop = getLoop(index))
    return getAffineDimExpr(*loop, context);
  if (std::optional<int64_t> known = getConstantIntValue(index))
    return getAffineConstantExpr(*known, context);
  Operation *op = index.getDefiningOp();
  if (!isa_and_present<affine::AffineApplyOp, arith::AddIOp, arith::MulIOp,
                       arith::SubIOp>(op))
    return {};
  Subscripts parts;
  for (Value operand : op->getOperands())
    if (!parts.emplace_back(asSubscript(operand)))
      return {};

  AffineExpr subscript;
  if (auto apply = dyn_cast<affine::AffineApplyOp>(op))
    subscript = apply.getMap().getResult(0).replaceDimsAndSymbols(
        parts, ArrayRef(parts).drop_front(apply.getMap().getNumDims()));
  else if (isa<arith::MulIOp>(op))
    subscript = parts[0] * parts[1];
  else
    subscript = parts[0] + (isa<arith::SubIOp>(op) ? -parts[1] : parts[1]);
  return isLinear(subscript) ? subscript : AffineExpr();
}

/// Such a gather is an operand in all but name, and needs no scatter.
void Formula::readLinearGathers(ImplicitLocOpBuilder &b) {
  for (tensor::ExtractOp gather :
       llvm::make_early_inc_range(getBody().getOps<tensor::ExtractOp>())) {
    auto table = dyn_cast<BlockArgument>(gather.getTensor());
    Subscripts subscripts = llvm::map_to_vector(
        gather.getIndices(), [&](Value index) { return asSubscript(index); });
    if (!table || llvm::is_contained(subscripts, AffineExpr()))
      continue;
    Value source = reads[table.getArgNumber() - extents.size()].source;
    gather.replaceAllUsesWith(
        add({source, Access{subscripts, extentsOf(b, source)}}));
    gather.erase();
  }
}

FailureOr<Formula> Formula::of(ImplicitLocOpBuilder &b, OpResult result) {
  Operation *op = result.getOwner();
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  SmallVector<Index> extents;
  if (structured)
    for (unsigned loop : llvm::seq(structured.getNumLoops()))
      extents.push_back(extentOfLoop(b, structured, loop));
  else
    extents = resultExtents(b, op);

  Formula formula(b, extents);
  if (structured) {
    for (auto [operand, map] : llvm::zip_equal(
             op->getOperands(), structured.getIndexingMapsArray())) {
      if (!llvm::all_of(map.getResults(), isLinear))
        return op->emitOpError("cannot be differentiated: the indexing map ")
               << AffineMapAttr::get(map)
               << " is not a sum of loops times constants; use "
                  "'tensor.extract' for the rest";
      formula.add(readOperand(b, operand, map, extents));
    }
  }

  Region &region = op->getRegion(0);
  IRMapping copies;
  copies.map(region.getArguments(), formula.getArguments().drop_front(
                                        structured ? extents.size() : 0));
  auto inside = OpBuilder::atBlockEnd(&formula.getBody());
  SetVector<Value> captures;
  getUsedValuesDefinedAbove(region, captures);
  for (Value capture : captures) {
    if (capture.getType().isIntOrIndexOrFloat() &&
        matchPattern(capture, m_Constant()))
      inside.clone(*capture.getDefiningOp(), copies);
    else
      copies.map(capture, formula.add({capture, std::nullopt}));
  }
  for (Operation &scalar : region.front().without_terminator())
    inside.clone(scalar, copies);
  func::ReturnOp::create(
      inside, b.getLoc(),
      copies.lookup(region.front().getTerminator()->getOperand(
          result.getResultNumber())));
  formula.function->walk([&](linalg::IndexOp index) {
    index.replaceAllUsesWith(formula.getArguments()[index.getDim()]);
    index.erase();
  });

  if (failed(removeCalls(*formula.function, op)))
    return failure();
  inlineCheckpoints(*formula.function);
  formula.simplify();
  unrollGathers(*formula.function);
  formula.simplify();
  formula.readLinearGathers(b);
  formula.simplify();
  return formula;
}
