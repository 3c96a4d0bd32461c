//===- DifferentiableResiduals.cpp - Derivatives, one order at a time -----===//
//
// A framework asks for each order only after the one below has run. So `f`
// first becomes a function that also returns residuals: values of its own, from
// which the derivative of each of its ops follows. Its pullback takes them as
// arguments. The next order differentiates that pullback, and hands the
// residuals' cotangents to another pullback of `f`, which needs no others.
//
//===----------------------------------------------------------------------===//

#include "nn/Autodiff/Passes.h"
#include "nn/Dialect/NN/Transforms/SafeRewriting.h"

#include "Analysis/Residuals.h"
#include "CustomRules.h"
#include "Differentiator.h"
#include "FunctionOptions.h"
#include "Reverse/ReverseSweep.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::nn {
#define GEN_PASS_DEF_PULLBACKPASS
#define GEN_PASS_DEF_RETURNRESIDUALSPASS
#include "nn/Autodiff/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

static bool isFloat(Value value) {
  return isa<FloatType>(getElementTypeOrSelf(value));
}

/// Whether a sweep changes `op` to save residuals of its own. A pullback runs
/// such an op again instead.
static bool savesResiduals(Operation *op) {
  return isa<scf::ForOp, scf::IfOp, scf::WhileOp, func::CallOp, CheckpointOp>(
      op);
}

static void eraseUnusedOps(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (isOpTriviallyDead(&op))
      op.erase();
}

/// Gives `function` the types of its body. `origins` has an entry for each
/// result, which is its `nn.kept` unless it is negative.
static void updateSignature(func::FuncOp function, ArrayRef<int64_t> origins) {
  Builder builder(function);
  function.removeArgAttrsAttr();
  function.removeResAttrsAttr();
  function.setFunctionType(builder.getFunctionType(
      function.front().getArgumentTypes(),
      function.front().getTerminator()->getOperandTypes()));
  function.setAllResultAttrs(llvm::map_to_vector(origins, [&](int64_t origin) {
    NamedAttrList attributes;
    if (origin >= 0)
      attributes.set(keptArgumentAttrName, builder.getI64IntegerAttr(origin));
    return attributes.getDictionary(builder.getContext());
  }));
}

//===----------------------------------------------------------------------===//
// Residuals
//===----------------------------------------------------------------------===//

/// Fills `trial` with ops that read all that a pullback of `forward` could,
/// whichever of its values have cotangents.
static void tryEachRule(Differentiator &differentiator,
                        const Activity &activity, Block &forward,
                        Block &trial) {
  Location loc = forward.getParentOp()->getLoc();
  // A derivative that is missing is an error only for whoever asks for it.
  ScopedDiagnosticHandler silence(loc.getContext(),
                                  [](Diagnostic &) { return success(); });
  auto builder = ImplicitLocOpBuilder::atBlockEnd(loc, &trial);
  SmallVector<Value> derived;
  for (Operation &op : forward.without_terminator()) {
    if (!activity.isActive(&op))
      continue;
    SetVector<Value> inputs(llvm::from_range, op.getOperands());
    getUsedValuesDefinedAbove(op.getRegions(), inputs);
    if (savesResiduals(&op)) {
      derived.push_back(
          UnrealizedConversionCastOp::create(builder, builder.getNoneType(),
                                             inputs.getArrayRef())
              .getResult(0));
      continue;
    }
    ReverseSweep sweep(differentiator, activity, builder);
    for (Value result : llvm::make_filter_range(op.getResults(), isFloat))
      sweep.add(result, trial.addArgument(result.getType(), loc));
    if (succeeded(sweep.run(&op)))
      for (Value input : inputs)
        if (Value cotangent = sweep.take(input))
          derived.push_back(cotangent);
  }
  func::ReturnOp::create(builder, derived);
  eraseUnusedOps(trial);
}

/// Takes the derivatives within the module's functions.
static LogicalResult deriveInner(Differentiator &differentiator,
                                 func::FuncOp function, ValueRange inputs) {
  // They may leave a custom rule unused whose captures are wrong.
  Activity activity = differentiator.findActivity(
      inputs, function.front().getTerminator()->getOperands());
  WalkResult outcome = function.walk([&](Operation *op) -> WalkResult {
    bool isInner = hasCustomRule(op) && (op->getParentOfType<GradOp>() ||
                                         op->getParentOfType<VjpOp>() ||
                                         op->getParentOfType<JvpOp>());
    return isInner && activity.isActive(op) ? checkCaptures(op, activity)
                                            : success();
  });
  if (outcome.wasInterrupted())
    return failure();
  planTransformations(function);
  return differentiator.deriveAll(function);
}

static LogicalResult returnResiduals(func::FuncOp function,
                                     const BitVector &wrt,
                                     const KeptArguments &kept) {
  Differentiator differentiator(function.getContext());
  Block &forward = function.front();
  if (failed(deriveInner(differentiator, function,
                         pick(forward.getArguments(), wrt))))
    return failure();
  ActivityPattern pattern;
  llvm::append_range(pattern.arguments, wrt.set_bits());
  llvm::append_range(pattern.results, llvm::seq(function.getNumResults()));
  FailureOr<Activity> activity =
      differentiator.prepareBody(Mode::Reverse, function, pattern);
  if (failed(activity))
    return failure();

  // Rules need a place within the module to build in.
  OpBuilder builder(function);
  OwningOpRef<func::FuncOp> trial = func::FuncOp::create(
      builder, function.getLoc(), "", builder.getFunctionType({}, {}));
  Block &backward = trial->getBody().emplaceBlock();
  tryEachRule(differentiator, *activity, forward, backward);
  SmallVector<Value> residuals = chooseResiduals(
      forward, backward, kept.constants, Prefer::Stored, kept.volatiles);
  trial = nullptr;

  SmallVector<int64_t> origins(function.getNumResults(), -1);
  for (Value residual : residuals) {
    // A rule may read a result of its op that nothing else does.
    Operation *op = residual.getDefiningOp();
    bool isActive = op ? isFloat(residual) && activity->isActive(op)
                       : activity->isActive(residual);
    origins.push_back(isActive ? std::ssize(origins) : -1);
  }
  forward.getTerminator()->insertOperands(function.getNumResults(), residuals);
  updateSignature(function, origins);
  differentiator.eraseUnusedFunctions(function->getParentOp());
  return success();
}

//===----------------------------------------------------------------------===//
// Pullbacks
//===----------------------------------------------------------------------===//

static void wrapInCheckpoint(Operation *op) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  auto checkpoint =
      CheckpointOp::create(builder, op->getResultTypes(), ValueRange());
  op->replaceAllUsesWith(checkpoint);
  op->moveBefore(checkpoint.getBody(), checkpoint.getBody()->end());
  builder.setInsertionPointAfter(op);
  YieldOp::create(builder, op->getResults());
}

namespace {
/// Replaces a function that returns residuals by one of its derivatives.
struct PullbackBuilder {
  LogicalResult buildJoint();
  LogicalResult buildAlone();

  /// Appends the gradients that are not known to be zero.
  void appendGradients(ArrayRef<Value> gradients);

  func::FuncOp function;
  BitVector given, wrt, watched, stops;
  unsigned outputCount;
  Differentiator differentiator{function.getContext()};
  SmallVector<Value> results = {};
  SmallVector<int64_t> origins = {};
};
} // namespace

void PullbackBuilder::appendGradients(ArrayRef<Value> gradients) {
  origins.assign(results.size(), -1);
  for (auto [position, gradient] : llvm::zip_equal(wrt.set_bits(), gradients)) {
    if (!gradient)
      continue;
    results.push_back(gradient);
    origins.push_back(position);
  }
}

LogicalResult PullbackBuilder::buildJoint() {
  Region original;
  original.takeBody(function.getBody());
  Block &source = original.front(), &body = *function.addEntryBlock();
  Operation *exit = source.getTerminator();
  IRMapping values;
  values.map(source.getArguments(), body.getArguments());
  SmallVector<Value> inputs = pick(body.getArguments(), wrt);
  SmallVector<Value> cotangents(exit->getNumOperands());
  for (unsigned position : given.set_bits())
    cotangents[position] =
        body.addArgument(exit->getOperand(position).getType(), exit->getLoc());

  auto builder = ImplicitLocOpBuilder::atBlockEnd(function.getLoc(), &body);
  FailureOr<Derived> derived =
      differentiator.vjp(builder, inputs, cotangents, [&](ValueRange bound) {
        values.map(pick(source.getArguments(), wrt), bound);
        for (Operation &op : source.without_terminator())
          builder.clone(op, values);
        return llvm::map_to_vector(exit->getOperands(), [&](Value result) {
          return values.lookup(result);
        });
      });
  if (failed(derived))
    return failure();
  results = derived->values;
  appendGradients(derived->derivatives);
  func::ReturnOp::create(builder, results);
  updateSignature(function, origins);
  return success();
}

LogicalResult PullbackBuilder::buildAlone() {
  Block &forward = function.front();
  Operation *exit = forward.getTerminator();
  for (Operation &op : llvm::make_early_inc_range(forward))
    if (savesResiduals(&op) && !isa<CheckpointOp>(op))
      wrapInCheckpoint(&op);
  // A residual has a cotangent only at a higher order.
  if (given.find_last() >= static_cast<int>(outputCount))
    forward.walk([](NormalizeGradientOp op) { op.setDifferentiated(true); });

  OpBuilder outside(function);
  OwningOpRef<func::FuncOp> holder = func::FuncOp::create(
      outside, function.getLoc(), "", outside.getFunctionType({}, {}));
  Block &backward = holder->getBody().emplaceBlock();
  auto addLike = [&](Value value) {
    return backward.addArgument(value.getType(), value.getLoc());
  };
  // The copy of an argument among the residuals takes its place.
  IRMapping available;
  SmallVector<Value> handed(forward.getArguments());
  llvm::append_range(handed, exit->getOperands().drop_front(outputCount));
  for (Value value : handed)
    available.map(value, addLike(value));

  SmallVector<Value> inputs = pick(forward.getArguments(), wrt);
  SmallVector<Value> outputs = pick(exit->getOperands(), given);
  SmallVector<Value> sources = pick(exit->getOperands(), watched);
  llvm::append_range(sources, inputs);
  Activity activity = differentiator.findActivity(sources, outputs);
  auto builder = ImplicitLocOpBuilder::atBlockEnd(function.getLoc(), &backward);
  ReverseSweep sweep(differentiator, activity, builder);
  for (Value output : outputs)
    sweep.add(output, addLike(output));
  for (unsigned position : watched.set_bits())
    sweep.watch(exit->getOperand(position), stops.test(position));
  if (failed(sweep.run(forward)))
    return failure();
  appendGradients(llvm::map_to_vector(
      inputs, [&](Value input) { return sweep.take(input); }));
  for (unsigned position : watched.set_bits())
    if (Value gradient = sweep.getWatched(exit->getOperand(position))) {
      results.push_back(gradient);
      origins.push_back(forward.getNumArguments() + position);
    }
  func::ReturnOp::create(builder, results);
  eraseUnusedOps(backward);
  builder.setInsertionPointToStart(&backward);
  bindResiduals(builder, forward, backward, available);

  BitVector isUnused(backward.getNumArguments());
  SmallVector<int64_t> kept;
  for (size_t position : llvm::seq(handed.size()))
    if (backward.getArgument(position).use_empty())
      isUnused.set(position);
    else
      kept.push_back(static_cast<int64_t>(position));
  backward.eraseArguments(isUnused);
  function.getBody().takeBody(holder->getBody());
  updateSignature(function, origins);
  for (auto [position, origin] : llvm::enumerate(kept))
    function.setArgAttr(position, keptArgumentAttrName,
                        builder.getI64IntegerAttr(origin));
  return success();
}

//===----------------------------------------------------------------------===//
// The passes
//===----------------------------------------------------------------------===//

/// Fails unless all the `values` are floats or tensors of them.
static LogicalResult checkFloats(FunctionOptions &options, ValueRange values) {
  for (Value value : values)
    if (!isFloat(value))
      return options.refuse() << value.getType() << " has no derivative";
  return success();
}

static FailureOr<BitVector> readInputs(FunctionOptions &options,
                                       ArrayRef<int64_t> wrt) {
  if (!SymbolTable::symbolKnownUseEmpty(options.getFunction(),
                                        options.getFunction()->getParentOp()))
    return options.refuse() << "it has callers";
  FailureOr<BitVector> inputs = options.readArguments(wrt);
  if (failed(inputs) ||
      failed(checkFloats(options,
                         pick(options.getFunction().getArguments(), *inputs))))
    return failure();
  return inputs;
}

namespace {
struct ReturnResiduals : nn::impl::ReturnResidualsPassBase<ReturnResiduals> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(transform()))
      signalPassFailure();
  }

  LogicalResult transform() {
    auto options = FunctionOptions::find(getOperation(), func, "differentiate");
    if (failed(options))
      return failure();
    FailureOr<BitVector> inputs = readInputs(*options, *wrt);
    if (failed(inputs))
      return failure();
    FailureOr<KeptArguments> kept =
        KeptArguments::read(*options, *volatileArguments, *transientArguments);
    return failed(kept)
               ? failure()
               : returnResiduals(options->getFunction(), *inputs, *kept);
  }
};

struct PullBack : nn::impl::PullBackPassBase<PullBack> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(transform()))
      signalPassFailure();
  }

  LogicalResult transform() {
    auto options = FunctionOptions::find(getOperation(), func, "differentiate");
    if (failed(options))
      return failure();
    func::FuncOp function = options->getFunction();
    FailureOr<BitVector> inputs = readInputs(*options, *wrt);
    if (failed(inputs))
      return failure();
    FailureOr<BitVector> outputs = options->readResults(*given);
    if (failed(outputs) ||
        failed(checkFloats(
            *options,
            pick(function.front().getTerminator()->getOperands(), *outputs))))
      return failure();
    if (residuals > function.getNumResults())
      return options->refuse() << "it has fewer results than residuals";

    FailureOr<BitVector> watches = options->readResults(*watched),
                         ends = options->readResults(*stops);
    if (failed(watches) || failed(ends))
      return failure();
    if (joint && watches->any())
      return options->refuse() << "a joint pullback watches no results";

    PullbackBuilder builder{function, *outputs,
                            *inputs,  *watches,
                            *ends,    function.getNumResults() - residuals};
    if (failed(joint ? builder.buildJoint() : builder.buildAlone()))
      return failure();
    builder.differentiator.eraseUnusedFunctions(getOperation());
    defuseUpstreamBugs(getOperation());
    return success();
  }
};
} // namespace
