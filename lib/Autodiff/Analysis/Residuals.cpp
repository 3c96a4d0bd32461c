//===- Residuals.cpp - What to save and what to recompute -----------------===//

#include "Residuals.h"

#include "MinimumCut.h"
#include "nn/Dialect/NN/Analysis/Extents.h"
#include "nn/Dialect/NN/IR/Remarks.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::nn;

/// Guesses at a dynamic extent. A slice is smaller than what it is cut from.
static constexpr double kTypicalExtent = 64, kTypicalSliceExtent = 32;
/// The weight of a residual that the forward pass would not otherwise write.
static constexpr double kExtraWriteWeight = 1.25;

/// Whether `op` only rearranges or repeats the elements of its operands.
static bool movesData(Operation *op) {
  return isa<BroadcastOp, ExpandLikeOp, ReshapeOp, StopGradientOp, TransposeOp,
             tensor::CastOp, tensor::CollapseShapeOp, tensor::ConcatOp,
             tensor::ExpandShapeOp, tensor::ExtractSliceOp,
             tensor::FromElementsOp, tensor::PadOp, tensor::ReshapeOp,
             tensor::SplatOp>(op);
}

/// Whether `op` does constant work for each element, so that the back end fuses
/// a second copy into its users.
static bool isCheap(Operation *op) {
  if (!isMemoryEffectFree(op))
    return false;
  if (op->hasTrait<OpTrait::Elementwise>() ||
      op->hasTrait<OpTrait::ConstantLike>() || movesData(op) ||
      isa<IotaOp, tensor::EmptyOp>(op))
    return true;
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return structured.getNumReductionLoops() == 0;
  return op->getNumRegions() == 0 &&
         llvm::none_of(op->getResultTypes(), llvm::IsaPred<ShapedType>);
}

/// Whether `op` reads a row of a tensor from outside a branch or a callee that
/// may differ in each iteration of a loop. To read it again, the loop would
/// have to keep all of that tensor each time.
static bool readsRowOfCarry(Operation *op) {
  if (!isa<tensor::ExtractOp, tensor::ExtractSliceOp>(op) ||
      op->getNumOperands() == 1)
    return false;
  Value source = op->getOperand(0);
  Region *home = source.getParentRegion();
  if (auto function = dyn_cast<func::FuncOp>(home->getParentOp());
      function && function.isPrivate() && isa<BlockArgument>(source))
    return !isa<scf::ForOp>(op->getParentOp());
  return isa<scf::IfOp>(op->getParentOp()) && home != op->getParentRegion() &&
         home->getParentOfType<scf::ForOp>();
}

/// An estimate of the bits that saving `value` takes.
static double getCost(Value value) {
  double unknownExtent = value.getDefiningOp<tensor::ExtractSliceOp>()
                             ? kTypicalSliceExtent
                             : kTypicalExtent;
  Type element = getElementTypeOrSelf(value);
  double cost = element.isIntOrFloat() ? element.getIntOrFloatBitWidth() : 64;
  if (auto type = dyn_cast<RankedTensorType>(value.getType()))
    for (int64_t extent : type.getShape())
      cost *= ShapedType::isDynamic(extent) ? unknownExtent : extent;
  return cost;
}

/// A product then stores the sum in place of its own result.
static bool addsBias(Operation *op) {
  return isa<arith::AddFOp>(op) && op->getOperand(0).hasOneUse() &&
         isa_and_nonnull<ConvOpInterface, MatmulOp>(
             op->getOperand(0).getDefiningOp()) &&
         op->getOperand(1).getDefiningOp<BroadcastOp>();
}

/// Whether `value` is in memory whether or not it is saved.
static bool isStoredAnyway(Value value) {
  Operation *op = value.getDefiningOp();
  return !op || !isCheap(op) || addsBias(op) ||
         llvm::any_of(value.getUsers(), [&](Operation *user) {
           return user->getBlock() == op->getBlock() &&
                  isa<ConvOpInterface, MatmulOp>(user);
         });
}

/// The values of `block` that `user`, or an op within it, reads.
static SetVector<Value> getInputsFrom(Block &block, Operation *user) {
  SetVector<Value> inputs;
  user->walk([&](Operation *op) {
    for (Value operand : op->getOperands())
      if (operand.getParentBlock() == &block)
        inputs.insert(operand);
  });
  return inputs;
}

/// `tensors`, and what `block` makes by moving or converting only them.
static DenseSet<Value> findViews(Block &block, ValueRange tensors) {
  DenseSet<Value> views(tensors.begin(), tensors.end());
  auto isView = [&](Value value) { return views.contains(value); };
  for (Operation &op : block) {
    if (!movesData(&op) && !isa<arith::ExtFOp, arith::TruncFOp>(op))
      continue;
    SetVector<Value> inputs = getInputsFrom(block, &op);
    inputs.remove_if([](Value x) { return matchPattern(x, m_Constant()); });
    if (!inputs.empty() && llvm::all_of(inputs, isView))
      views.insert(op.getResult(0));
  }
  return views;
}

/// The terminators, and the ops of `forward` that lead straight to one. Any
/// other op is part of a derivative's formula.
static DenseSet<Operation *> findPrimalOps(Block &forward, Block &backward) {
  SetVector<Operation *> ops;
  ops.insert(forward.getTerminator());
  ops.insert(backward.getTerminator());
  for (size_t next = 0; next < ops.size(); ++next)
    for (Value input : getInputsFrom(forward, ops[next]))
      if (Operation *producer = input.getDefiningOp())
        ops.insert(producer);
  return {ops.begin(), ops.end()};
}

void nn::trimBackward(Block &forward, Block &backward) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(backward)))
    if (isOpTriviallyDead(&op))
      op.erase();

  ExtentAnalysis extents;
  backward.walk([&](tensor::DimOp dim) {
    std::optional<int64_t> axis = dim.getConstantIndex();
    if (!axis || dim.getSource().getParentBlock() != &forward)
      return;
    ImplicitLocOpBuilder builder(dim.getLoc(), forward.getTerminator());
    dim.replaceAllUsesWith(extents.materialize(builder, dim.getSource(), *axis,
                                               *forward.getParent()));
    dim.erase();
  });
}

SmallVector<Value> nn::chooseResiduals(Block &forward, Block &backward,
                                       ValueRange given, Prefer prefer,
                                       ValueRange volatiles) {
  // The residuals must lie across every path from a value that cannot be
  // recomputed to one that is needed.
  VertexCutProblem problem;
  SmallVector<Value> values;
  DenseMap<Value, unsigned> vertices;
  DenseSet<Value> free(given.begin(), given.end());
  DenseSet<Value> views;
  DenseSet<Operation *> primalOps;
  if (!volatiles.empty()) {
    views = findViews(forward, volatiles);
    primalOps = findPrimalOps(forward, backward);
  }
  auto forEachInput = [&](Operation *user, function_ref<void(unsigned)> visit) {
    for (Value input : getInputsFrom(forward, user)) {
      if (free.contains(input) ||
          (views.contains(input) && !primalOps.contains(user)))
        continue;
      auto [entry, isNew] = vertices.try_emplace(input, values.size());
      if (isNew) {
        values.push_back(input);
        bool isExtra = prefer == Prefer::Stored && !isStoredAnyway(input);
        problem.costs.push_back(getCost(input) *
                                (isExtra ? kExtraWriteWeight : 1));
      }
      visit(entry->second);
    }
  };

  for (Operation &op : backward)
    forEachInput(&op, [&](unsigned input) { problem.sinks.push_back(input); });
  for (unsigned vertex = 0; vertex < values.size(); ++vertex) {
    Operation *op = values[vertex].getDefiningOp();
    if (!op || !isCheap(op) || readsRowOfCarry(op)) {
      problem.sources.push_back(vertex);
      continue;
    }
    forEachInput(
        op, [&](unsigned input) { problem.edges.emplace_back(input, vertex); });
  }
  if (prefer != Prefer::Early) {
    std::swap(problem.sources, problem.sinks);
    for (auto &[from, to] : problem.edges)
      std::swap(from, to);
  }
  return llvm::map_to_vector(findMinimumCut(problem), [&](unsigned vertex) {
    Value value = values[vertex];
    Operation *op = value.getDefiningOp();
    if (op && isa<ShapedType>(value.getType()))
      explain(Decision::Recomputation, op->getLoc(),
              "is saved for the backward pass, since {0}",
              isCheap(op) ? "what it is computed from is no smaller"
                          : "it is costly to compute again");
    return value;
  });
}

void nn::bindResiduals(OpBuilder &builder, Block &forward, Block &backward,
                       IRMapping &available) {
  SetVector<Value> needed;
  for (Operation &op : backward)
    needed.set_union(getInputsFrom(forward, &op));

  SmallVector<Operation *> recomputed;
  for (Operation &op : llvm::reverse(forward)) {
    if (llvm::none_of(op.getResults(), [&](Value result) {
          return needed.contains(result) && !available.contains(result);
        }))
      continue;
    recomputed.push_back(&op);
    needed.set_union(getInputsFrom(forward, &op));
  }
  for (Operation *op : llvm::reverse(recomputed)) {
    if (op->hasTrait<OpTrait::Elementwise>() &&
        isa<ShapedType>(op->getResultTypes().front()))
      explain(Decision::Recomputation, op->getLoc(),
              "is computed again in the backward pass, which is cheap and "
              "saves memory");
    builder.clone(*op, available);
  }
  for (Value value : needed)
    replaceAllUsesInRegionWith(value, available.lookup(value),
                               *backward.getParent());
}
