//===- SplitFunctionPass.cpp - The nn-split-function pass -----------------===//

#include "nn/Autodiff/Passes.h"

#include "Analysis/Residuals.h"
#include "FunctionOptions.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "llvm/ADT/BitVector.h"

namespace mlir::nn {
#define GEN_PASS_DEF_SPLITFUNCTIONPASS
#include "nn/Autodiff/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;
using llvm::BitVector;

namespace {
/// Finds the ops and values that must wait for a late argument.
class Lateness {
public:
  Lateness(Block &body, const BitVector &lateArguments) {
    for (unsigned position : lateArguments.set_bits())
      causes[body.getArgument(position)] = position;
  }

  /// Returns the late ops of `block`, having divided its branches.
  SmallVector<Operation *> collect(Block &block);

  /// The position of a late argument that `value` depends on.
  std::optional<unsigned> getCause(Value value) const {
    auto found = causes.find(value);
    return found == causes.end() ? std::nullopt : std::optional(found->second);
  }

private:
  void copyEarlyPart(scf::IfOp branch);

  DenseMap<Value, unsigned> causes;
};
} // namespace

SmallVector<Operation *> Lateness::collect(Block &block) {
  SmallVector<Operation *> ops;
  for (Operation &op : block.without_terminator()) {
    std::optional<unsigned> cause;
    op.walk([&](Operation *part) {
      for (Value operand : part->getOperands())
        cause = cause ? cause : getCause(operand);
    });
    if (!cause)
      continue;
    if (auto branch = dyn_cast<scf::IfOp>(op);
        branch && !getCause(branch.getCondition()))
      copyEarlyPart(branch);
    ops.push_back(&op);
    for (Value result : op.getResults())
      causes[result] = *cause;
  }
  return ops;
}

/// Simplification merges a branch with its derivative. This gives the results
/// and checks that need not wait a branch of their own again.
void Lateness::copyEarlyPart(scf::IfOp branch) {
  OpBuilder builder(branch);
  OwningOpRef<scf::IfOp> copy = branch.clone();
  SmallVector<Operation *> lateOps, yields;
  BitVector isLate(branch.getNumResults());
  for (Region &side : copy->getOperation()->getRegions()) {
    if (side.empty())
      continue;
    llvm::append_range(lateOps, collect(side.front()));
    yields.push_back(side.front().getTerminator());
    for (OpOperand &yielded : yields.back()->getOpOperands())
      if (getCause(yielded.get()))
        isLate.set(yielded.getOperandNumber());
  }
  for (Operation *yield : yields)
    yield->eraseOperands(isLate);
  for (Operation *op : llvm::reverse(lateOps)) {
    for (Value result : op->getResults())
      causes.erase(result);
    op->erase();
  }

  auto early = scf::IfOp::create(
      builder, branch.getLoc(), yields.front()->getOperandTypes(),
      branch.getCondition(), /*addThenBlock=*/false, /*addElseBlock=*/false);
  early.getThenRegion().takeBody(copy->getThenRegion());
  early.getElseRegion().takeBody(copy->getElseRegion());
  for (auto [result, position] :
       llvm::zip(early.getResults(), isLate.flip().set_bits()))
    branch.getResult(position).replaceAllUsesWith(result);
}

/// Moves each op that precedes `end` down to its first user, so that a
/// recomputed tensor does not wait in memory.
static void sinkToUsers(Operation *end) {
  Block *block = end->getBlock();
  SmallVector<Operation *> ops;
  for (Operation &op : llvm::make_range(block->begin(), end->getIterator()))
    ops.push_back(&op);
  // Ops that share a user keep their order. Asking the block instead would
  // renumber it after each move.
  DenseMap<Operation *, std::pair<size_t, size_t>> places;
  for (auto [position, op] : llvm::enumerate(*block))
    places[&op] = {position, position};
  for (Operation *op : llvm::reverse(ops)) {
    size_t first = places.size() - 1;
    for (Operation *user : op->getUsers())
      first =
          std::min(first, places[block->findAncestorOpInBlock(*user)].first);
    places[op].first = first;
  }
  auto all = llvm::to_vector(llvm::make_pointer_range(*block));
  llvm::sort(all, [&](Operation *lhs, Operation *rhs) {
    return places[lhs] < places[rhs];
  });
  for (Operation *op : all)
    op->moveBefore(block, block->end());
}

static void eraseUnusedOps(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (isOpTriviallyDead(&op))
      op.erase();
}

/// Takes the late ops, arguments and results out of `early`. What it returns
/// still reads the values of `early`.
static func::FuncOp separate(func::FuncOp early, StringRef name,
                             ArrayRef<Operation *> lateOps,
                             const BitVector &lateArguments,
                             const BitVector &lateResults) {
  Operation *exit = early.front().getTerminator();
  ImplicitLocOpBuilder builder(early.getLoc(), early);
  builder.setInsertionPointAfter(early);
  auto late =
      func::FuncOp::create(builder, name, builder.getFunctionType({}, {}));
  late.setVisibility(early.getVisibility());
  Block *body = late.addEntryBlock();
  for (Operation *op : lateOps)
    op->moveBefore(body, body->end());

  SmallVector<Value> results;
  for (unsigned position : lateResults.set_bits()) {
    results.push_back(exit->getOperand(position));
    (void)late.insertResult(late.getNumResults(), results.back().getType(),
                            early.getResultAttrDict(position));
  }
  builder.setInsertionPointToEnd(body);
  func::ReturnOp::create(builder, exit->getLoc(), results);
  exit->eraseOperands(lateResults);
  (void)early.eraseResults(lateResults);

  for (unsigned position : lateArguments.set_bits()) {
    BlockArgument argument = early.getArgument(position);
    (void)late.insertArgument(late.getNumArguments(), argument.getType(),
                              early.getArgAttrDict(position),
                              argument.getLoc());
    argument.replaceAllUsesWith(body->getArguments().back());
  }
  return late;
}

/// Has `late` take what it needs of `early` as its first arguments.
static void handOver(func::FuncOp early, func::FuncOp late,
                     const KeptArguments &kept) {
  Block &forward = early.front(), &backward = late.front();
  trimBackward(forward, backward);
  SmallVector<Value> handed = chooseResiduals(forward, backward, kept.constants,
                                              Prefer::Stored, kept.volatiles);
  Builder builder(early);
  size_t residualCount = handed.size();
  forward.getTerminator()->insertOperands(early.getNumResults(), handed);
  (void)early.insertResults(
      SmallVector<unsigned>(residualCount, early.getNumResults()),
      ValueRange(handed).getTypes(),
      SmallVector<DictionaryAttr>(residualCount,
                                  builder.getDictionaryAttr({})));

  SmallVector<DictionaryAttr> attributes(residualCount,
                                         builder.getDictionaryAttr({}));
  for (BlockArgument argument : early.getArguments()) {
    handed.push_back(argument);
    NamedAttrList own(early.getArgAttrDict(argument.getArgNumber()));
    own.set(keptArgumentAttrName,
            builder.getI64IntegerAttr(argument.getArgNumber()));
    attributes.push_back(own.getDictionary(early.getContext()));
  }
  (void)late.insertArguments(
      SmallVector<unsigned>(handed.size(), 0), ValueRange(handed).getTypes(),
      attributes,
      llvm::map_to_vector(handed, [](Value value) { return value.getLoc(); }));

  // The copy of an argument among the residuals takes its place.
  IRMapping available;
  available.map(llvm::reverse(handed),
                llvm::reverse(late.getArguments().take_front(handed.size())));
  Operation *first = &backward.front();
  OpBuilder recomputing(first);
  bindResiduals(recomputing, forward, backward, available);
  sinkToUsers(first);
  eraseUnusedOps(forward);

  BitVector isUnneeded(late.getNumArguments());
  for (size_t position : llvm::seq(residualCount, handed.size()))
    isUnneeded[position] = late.getArgument(position).use_empty();
  (void)late.eraseArguments(isUnneeded);
}

namespace {
struct SplitFunctionPass : nn::impl::SplitFunctionPassBase<SplitFunctionPass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(split(getOperation())))
      signalPassFailure();
  }

  LogicalResult split(ModuleOp module);
};
} // namespace

LogicalResult SplitFunctionPass::split(ModuleOp module) {
  std::string earlyName = func + "_early", lateName = func + "_late";
  FailureOr<FunctionOptions> options =
      FunctionOptions::find(module, func, "split");
  if (failed(options))
    return failure();
  for (StringRef name : {StringRef(earlyName), StringRef(lateName)})
    if (module.lookupSymbol(name))
      return options->refuse() << "@" << name << " already exists";

  FailureOr<BitVector> arguments = options->readArguments(*lateArguments);
  if (failed(arguments))
    return failure();
  FailureOr<BitVector> results = options->readResults(*lateResults);
  if (failed(results))
    return failure();
  FailureOr<KeptArguments> kept =
      KeptArguments::read(*options, *volatileArguments, *transientArguments);
  if (failed(kept))
    return failure();

  // Its callers get a copy.
  func::FuncOp early = options->getFunction();
  if (!SymbolTable::symbolKnownUseEmpty(early, module))
    OpBuilder(early).clone(*early);
  Lateness lateness(early.front(), *arguments);
  SmallVector<Operation *> lateOps = lateness.collect(early.front());
  for (OpOperand &result : early.front().getTerminator()->getOpOperands())
    if (std::optional<unsigned> cause = lateness.getCause(result.get());
        cause && !results->test(result.getOperandNumber()))
      return options->refuse()
             << "result " << result.getOperandNumber()
             << " is early, but depends on the late argument " << *cause;
  early.setName(earlyName);
  handOver(early, separate(early, lateName, lateOps, *arguments, *results),
           *kept);
  return early.eraseArguments(*arguments);
}
