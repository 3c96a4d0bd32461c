//===- CheckNan.cpp - Traces a NaN in a result to its source --------------===//
//
// Each float value gets an *origin*: an index that says which op, or site, made
// the earliest of the NaNs that it holds. A value without NaN has no origin, so
// a NaN that is masked is forgotten. Only the results are asserted on.
//
// An origin is `epoch << 32 | site`. Sites are numbered in program order and
// every iteration of a loop begins an epoch, so the lowest is the earliest.
//
//===----------------------------------------------------------------------===//

#include "nn/Dialect/Expr.h"
#include "nn/Dialect/NN/Checks/Passes.h"
#include "nn/Dialect/NN/IR/Provenance.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/Support/FormatVariadic.h"

#include <limits>
#include <string>

namespace mlir::nn {
#define GEN_PASS_DEF_CHECKNANPASS
#include "nn/Dialect/NN/Checks/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

static constexpr int64_t noOrigin = std::numeric_limits<int64_t>::max();
static constexpr int64_t epochLength = int64_t{1} << 32;

static bool holdsFloats(Value value) {
  Type type = value.getType();
  auto tensor = dyn_cast<RankedTensorType>(type);
  return isa<FloatType>(tensor ? tensor.getElementType() : type);
}

static SmallVector<Value> floatsOf(ValueRange values) {
  return llvm::filter_to_vector(values, holdsFloats);
}

static SmallVector<Operation *> opsOf(Block &block) {
  return llvm::to_vector(llvm::make_pointer_range(block.without_terminator()));
}

static bool isTracedCallee(func::FuncOp function) {
  return function.isPrivate() && function.getBody().hasOneBlock();
}

/// Whether `op` neither makes nor masks a NaN. It needs no scan, which for a
/// stack would be of the whole on each iteration.
static bool passesNansOn(Operation *op) {
  return isa<ReluOp, SigmoidOp, arith::ExtFOp, arith::MaximumFOp,
             arith::MinimumFOp, arith::NegFOp, arith::TruncFOp, math::AbsFOp,
             math::ExpOp, math::TanhOp>(op) ||
         isa<BroadcastOp, ReshapeOp, StopGradientOp, TransposeOp,
             tensor::CastOp, tensor::CollapseShapeOp, tensor::ConcatOp,
             tensor::EmptyOp, tensor::ExpandShapeOp, tensor::InsertOp,
             tensor::InsertSliceOp, tensor::SplatOp>(op);
}

static std::string describeCulprit(Operation *op) {
  Provenance from(op->getLoc());
  StringRef own = op->getName().getStringRef();
  StringRef name = from.opName.empty() ? own : from.opName;
  std::string text;
  if (op->hasTrait<OpTrait::ConstantLike>() && from.opName.empty())
    text = "a constant, or arithmetic on constants, makes a NaN";
  else if (from.order == 0)
    text = llvm::formatv("'{0}' op makes a NaN", name);
  else
    text = llvm::formatv(
        "the derivative{0} of '{1}' makes a NaN, in its '{2}' op",
        from.order > 1 ? " of order " + std::to_string(from.order) : "", name,
        own);
  for (FileLineColLoc call : from.callers)
    text += llvm::formatv("\n{0}:{1}:{2}: note: called from here",
                          call.getFilename().getValue(), call.getLine(),
                          call.getColumn());
  return text;
}

namespace {
struct Site {
  Location loc;
  std::string message;
};

class Tracer {
public:
  Tracer(func::FuncOp function, SmallVector<Site> &sites)
      : function(function), sites(sites), body(opsOf(function.front())),
        b(ImplicitLocOpBuilder::atBlockBegin(function.getLoc(),
                                             &function.front())),
        none(index(noOrigin)), epoch(index(0)) {}

  /// Adds the state to the arguments and results.
  void traceCallee();
  void traceEntry();

private:
  Expr index(int64_t value) { return constant(b, b.getIndexType(), value); }
  Expr addSite(Location loc, std::string message);
  Expr addSite(Operation *op) {
    return addSite(op->getLoc(), describeCulprit(op));
  }
  Expr hasNan(Value value);
  Expr earliest(ValueRange values);
  /// `origin`, or `otherwise` if there is none.
  Expr orElse(Expr origin, Expr otherwise) {
    return select(eq(origin, none), otherwise, origin);
  }

  void trace(ArrayRef<Operation *> ops, Block &block);
  void traceBody() { trace(body, function.front()); }
  void trace(Operation *op);
  void traceControlFlow(Operation *op);
  void traceCall(func::CallOp call);
  void traceLinalg(linalg::LinalgOp op);
  Expr probe(linalg::LinalgOp op);
  SmallVector<Value> stateOf(ValueRange values);
  void bindState(ValueRange values, ValueRange state);
  void replaceWithStateful(Operation *op, OperationState &wider);

  func::FuncOp function;
  SmallVector<Site> &sites;
  /// The function's own ops.
  SmallVector<Operation *> body;
  ImplicitLocOpBuilder b;
  Expr none, epoch;
  DenseMap<Value, Value> origins;
};
} // namespace

Expr Tracer::addSite(Location loc, std::string message) {
  if (!Provenance(loc).source)
    loc = function.getLoc();
  sites.push_back({loc, std::move(message)});
  return epoch + (std::ssize(sites) - 1);
}

Expr Tracer::hasNan(Value value) {
  Expr x(b, value);
  if (isa<TensorType>(x.getType()) && x.getRank() == 0)
    x = x.create<tensor::ExtractOp>(x, ValueRange());
  if (!isa<TensorType>(x.getType()))
    return ne(x, x);
  // All scans of one element type are then the same kernel, compiled once.
  Type vector = RankedTensorType::get(ShapedType::kDynamic, x.getElementType());
  x = reshape(x, countAlong(x, llvm::to_vector(llvm::seq(x.getRank()))));
  x = x.create<BarrierOp>(vector, castTo(x, vector), ValueRange());
  Expr count = sum(convert(ne(x, x), b.getF32Type()), 0);
  return count.create<tensor::ExtractOp>(count, ValueRange()) > 0;
}

Expr Tracer::earliest(ValueRange values) {
  Expr first = none;
  for (Value value : values)
    if (Value origin = origins.lookup(value))
      first = first.wrap(b.createOrFold<arith::MinSIOp>(origin, first));
  return first;
}

void Tracer::trace(ArrayRef<Operation *> ops, Block &block) {
  for (Operation *op : ops)
    trace(op);
  b.setInsertionPoint(block.getTerminator());
}

void Tracer::trace(Operation *op) {
  b.setInsertionPointAfter(op);
  if (isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op))
    return traceControlFlow(op);
  if (auto call = dyn_cast<func::CallOp>(op);
      call && isTracedCallee(SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
                  call, call.getCalleeAttr())))
    return traceCall(call);
  SmallVector<Value> results = floatsOf(op->getResults());
  if (results.empty())
    return;
  if (isa<BarrierOp>(op) || passesNansOn(op)) {
    origins[results.front()] = isa<BarrierOp>(op) ? earliest(op->getOperand(0))
                                                  : earliest(op->getOperands());
    return;
  }
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return traceLinalg(structured);
  SetVector<Value> inputs(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  Expr origin = orElse(earliest(inputs.getArrayRef()), addSite(op));
  for (Value result : results)
    origins[result] = select(hasNan(result), origin, none);
}

//===----------------------------------------------------------------------===//
// Loops and branches
//===----------------------------------------------------------------------===//

static size_t stateSize(ValueRange values) {
  return 1 + floatsOf(values).size();
}

/// What passes between regions along with `values`.
SmallVector<Value> Tracer::stateOf(ValueRange values) {
  SmallVector<Value> state = {epoch};
  for (Value value : floatsOf(values))
    state.push_back(earliest(value));
  return state;
}

void Tracer::bindState(ValueRange values, ValueRange state) {
  epoch = {b, state.front()};
  for (auto [value, origin] :
       llvm::zip_equal(floatsOf(values), state.drop_front()))
    origins[value] = origin;
}

void Tracer::traceControlFlow(Operation *op) {
  // Without results nothing leaves, and a branch may lack its second block.
  if (op->getNumResults() == 0)
    return;
  bool isLoop = !isa<scf::IfOp>(op);
  b.setInsertionPoint(op);
  OperationState wider(op->getLoc(), op->getName(), op->getOperands(),
                       op->getResultTypes(), op->getAttrs());
  if (isLoop)
    wider.addOperands(stateOf(op->getOperands()));

  Expr before = epoch;
  for (Region &region : op->getRegions()) {
    Block &block = region.front();
    SmallVector<Operation *> ops = opsOf(block);
    epoch = before;
    if (isLoop) {
      SmallVector<Value> carries(block.getArguments()), state;
      for (size_t count = stateSize(carries); count > 0; --count)
        state.push_back(block.addArgument(b.getIndexType(), b.getLoc()));
      bindState(carries, state);
      b.setInsertionPointToStart(&block);
      epoch = epoch + epochLength;
    }
    trace(ops, block);
    Operation *exit = block.getTerminator();
    exit->insertOperands(exit->getNumOperands(), stateOf(exit->getOperands()));
  }
  for (Region &region : op->getRegions())
    wider.addRegion()->takeBody(region);
  replaceWithStateful(op, wider);
}

/// Replaces `op` by `wider`, which also gives the state of its results.
void Tracer::replaceWithStateful(Operation *op, OperationState &wider) {
  wider.types.append(stateSize(op->getResults()), b.getIndexType());
  b.setInsertionPoint(op);
  ResultRange results = b.create(wider)->getResults();
  size_t count = op->getNumResults();
  bindState(results.take_front(count), results.drop_front(count));
  op->replaceAllUsesWith(results.take_front(count));
  op->erase();
}

//===----------------------------------------------------------------------===//
// Linalg
//===----------------------------------------------------------------------===//

/// Runs the body again, traced, for the earliest origin of what it yields.
Expr Tracer::probe(linalg::LinalgOp op) {
  Value empty =
      tensor::EmptyOp::create(b, ArrayRef<int64_t>(), b.getIndexType());
  Value start = linalg::FillOp::create(b, none.getValue(), empty).getResult(0);
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  maps.push_back(AffineMap::get(op.getNumLoops(), 0, b.getContext()));
  auto copy = linalg::GenericOp::create(
      b, start.getType(), op->getOperands(), start, maps,
      SmallVector(op.getNumLoops(), utils::IteratorType::reduction),
      [&](OpBuilder &inside, Location, ValueRange elements) {
        IRMapping mapping;
        for (auto [from, to] :
             llvm::zip(op.getBlock()->getArguments(), elements))
          mapping.map(from, to);
        for (Operation &inner : *op.getBlock())
          inside.clone(inner, mapping);
      });

  Block &block = *copy.getBody();
  SmallVector<Operation *> ops = opsOf(block);
  b.setInsertionPointToStart(&block);
  for (auto [operand, element] :
       llvm::zip(op->getOperands(), block.getArguments()))
    if (holdsFloats(element) && !element.use_empty())
      origins[element] = select(hasNan(element), earliest(operand), none);
  Expr outer = epoch;
  trace(ops, block);
  epoch = outer;
  Operation *yield = block.getTerminator();
  yield->setOperands(minimum(Expr(b, block.getArguments().back()),
                             earliest(yield->getOperands()))
                         .getValue());
  b.setInsertionPointAfter(copy);
  return {b, tensor::ExtractOp::create(b, copy.getResult(0), ValueRange())};
}

/// The probe sees each point alone, so a NaN that only a reduction makes, as of
/// two opposite infinities, is the op's own.
void Tracer::traceLinalg(linalg::LinalgOp op) {
  SmallVector<Value> results = floatsOf(op->getResults());
  SmallVector<Expr> found = llvm::map_to_vector(
      results, [&](Value result) { return hasNan(result); });
  Expr any = found.front();
  for (Expr other : llvm::drop_begin(found))
    any = any | other;
  auto branch = scf::IfOp::create(b, b.getIndexType(), any.getValue(),
                                  /*withElseRegion=*/true);
  b.setInsertionPointToStart(branch.thenBlock());
  Expr inBody = probe(op);
  scf::YieldOp::create(b, orElse(inBody, addSite(op)).getValue());
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, none.getValue());
  b.setInsertionPointAfter(branch);
  for (auto [result, isFound] : llvm::zip_equal(results, found))
    origins[result] = select(isFound, Expr(b, branch.getResult(0)), none);
}

//===----------------------------------------------------------------------===//
// Functions
//===----------------------------------------------------------------------===//

void Tracer::traceCall(func::CallOp call) {
  b.setInsertionPoint(call);
  SmallVector<Value> operands(call.getOperands());
  llvm::append_range(operands, stateOf(call.getOperands()));
  OperationState wider(call.getLoc(), call->getName(), operands,
                       call.getResultTypes(), call->getAttrs());
  replaceWithStateful(call, wider);
}

void Tracer::traceCallee() {
  Block &block = function.front();
  SmallVector<Value> arguments(block.getArguments());
  for (size_t count = stateSize(arguments); count > 0; --count)
    (void)function.insertArgument(function.getNumArguments(), b.getIndexType(),
                                  {}, b.getLoc());
  bindState(arguments, block.getArguments().drop_front(arguments.size()));
  epoch = epoch + epochLength;
  traceBody();
  // The caller's sites may have lower numbers than these.
  epoch = epoch + epochLength;
  Operation *exit = block.getTerminator();
  for (Value value : stateOf(exit->getOperands())) {
    exit->insertOperands(exit->getNumOperands(), value);
    (void)function.insertResult(function.getNumResults(), value.getType(), {});
  }
}

void Tracer::traceEntry() {
  for (BlockArgument argument : function.getArguments()) {
    if (!holdsFloats(argument))
      continue;
    unsigned position = argument.getArgNumber();
    auto name = function.getArgAttrOfType<StringAttr>(position, "nn.name");
    Expr site = addSite(
        argument.getLoc(),
        llvm::formatv("argument {0} of @{1} already holds a NaN, which reaches "
                      "a result",
                      name ? "'" + name.str() + "'" : std::to_string(position),
                      function.getName()));
    origins[argument] = select(hasNan(argument), site, none);
  }
  traceBody();

  // An insertion may have overwritten the NaNs that it took its origin from.
  Expr first = none;
  for (Value result : floatsOf(function.front().getTerminator()->getOperands()))
    first = minimum(first, select(hasNan(result), earliest(result), none));
  auto branch = scf::IfOp::create(b, ne(first, none).getValue());
  b.setInsertionPointToStart(branch.thenBlock());
  Expr culprit = first & (epochLength - 1);
  for (auto [number, site] : llvm::enumerate(sites))
    AssertOp::create(b, site.loc, ne(culprit, number), ValueRange(),
                     site.message);
}

namespace {
struct CheckNan : nn::impl::CheckNanPassBase<CheckNan> {
  void runOnOperation() override {
    auto functions = getOperation().getOps<func::FuncOp>();
    SmallVector<Site> shared;
    for (func::FuncOp function : functions)
      if (isTracedCallee(function))
        Tracer(function, shared).traceCallee();
    for (func::FuncOp function : functions) {
      SmallVector<Site> sites = shared;
      if (function.isPublic() && function.getBody().hasOneBlock())
        Tracer(function, sites).traceEntry();
    }
  }
};

} // namespace
