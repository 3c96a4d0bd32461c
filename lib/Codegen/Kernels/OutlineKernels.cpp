//===- OutlineKernels.cpp - Move each unit of work into a function --------===//

#include "AccumulateScatters.h"
#include "KernelGroup.h"
#include "VaryingOffsets.h"
#include "nn/Codegen/Fusion/GenericBuilder.h"

#include "nn/Codegen/Fusion/GenericTraits.h"
#include "nn/Codegen/Kernels/Passes.h"
#include "nn/Codegen/Kernels/UniqueFunctions.h"
#include "nn/Dialect/Kernel/KernelOps.h"
#include "nn/Dialect/NN/Analysis/Extents.h"
#include "nn/Dialect/NN/Builders/Index.h"
#include "nn/Dialect/NN/IR/Remarks.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Utils/StructuredOpsUtils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

#include <map>

namespace mlir::nn {
#define GEN_PASS_DEF_OUTLINEKERNELSPASS
#include "nn/Codegen/Kernels/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;
using linalg::GenericOp;
using tensor::InsertSliceOp;

/// Names a kernel by its kind, for profiles and dumps.
static StringRef kindOf(const KernelGroup &group) {
  Operation *last = group.ops().back();
  if (hasOwnSchedule(last))
    return isa<ScatterOpInterface>(last) ? "scatter"
                                         : last->getName().stripDialect();
  auto generic = cast<GenericOp>(group.ops().front());
  if (generic->hasAttr(kRowRank))
    return "rows";
  if (isContraction(generic))
    return "contract";
  return generic.getNumReductionLoops() != 0 ? "reduce" : "map";
}

namespace {
enum class Cost : uint8_t { Movement, Arithmetic, SlowArithmetic, Loops };
} // namespace

static Cost costOf(Operation *op) {
  auto generic = dyn_cast<GenericOp>(op);
  if (hasOwnSchedule(op) || (generic && generic.getNumReductionLoops() != 0))
    return Cost::Loops;
  if (!isa<linalg::LinalgOp>(op->getParentOp()) || op->getNumResults() == 0 ||
      op->getResult(0).getType().isIndex())
    return Cost::Movement;
  return isSlow(*op) ? Cost::SlowArithmetic : Cost::Arithmetic;
}

/// The locations of all that was fused into the group, the costliest first.
static Location originsOf(const KernelGroup &group) {
  std::map<Cost, SmallVector<Location>, std::greater<>> byCost;
  for (Operation *op : group.ops())
    op->walk<WalkOrder::PreOrder>([&](Operation *part) {
      if (!part->hasTrait<OpTrait::ConstantLike>())
        byCost[costOf(part)].push_back(part->getLoc());
    });
  SmallVector<Location> origins;
  for (ArrayRef<Location> equals : llvm::make_second_range(byCost))
    llvm::append_range(origins, equals);
  return FusedLoc::get(origins.front().getContext(), origins);
}

/// The operand whose tensor `result` updates in part, if it does.
static OpOperand *updatedOperand(const KernelGroup &group, OpResult result) {
  if (auto insert = dyn_cast<InsertSliceOp>(result.getOwner())) {
    while (group.contains(insert.getDest().getDefiningOp()))
      insert = insert.getDest().getDefiningOp<InsertSliceOp>();
    return &insert.getDestMutable();
  }
  auto generic = dyn_cast<GenericOp>(result.getOwner());
  return generic && isIrregular(generic)
             ? generic.getDpsInitOperand(result.getResultNumber())
             : nullptr;
}

/// Slices have moved into the kernels. None may stay behind for its shape.
static void forwardSliceExtent(tensor::DimOp dim) {
  auto slice = dim.getSource().getDefiningOp<tensor::ExtractSliceOp>();
  ImplicitLocOpBuilder b(dim.getLoc(), dim);
  ReifiedRankedShapedTypeDims shapes;
  if (!slice || failed(slice.reifyResultShapes(b, shapes)))
    return;
  Index asked(b, dim.getIndex());
  Index extent = 0;
  for (auto [axis, size] : llvm::enumerate(shapes[0]))
    extent =
        (asked == static_cast<int64_t>(axis)).select(Index(b, size), extent);
  dim.replaceAllUsesWith(extent.value(b));
}

/// The tensors whose elements the group reads, looking through slices.
static DenseSet<Value> tensorsReadBy(const KernelGroup &group) {
  DenseSet<Value> read;
  auto add = [&](OpOperand *use) {
    Value whole = use->get();
    while (auto slice = whole.getDefiningOp<tensor::ExtractSliceOp>())
      whole = slice.getSource();
    read.insert(whole);
  };
  for (Operation *op : group.ops()) {
    visitUsedValuesDefinedAbove(op->getRegions(), add);
    auto generic = dyn_cast<GenericOp>(op);
    for (OpOperand &operand : op->getOpOperands())
      if (generic ? generic.payloadUsesValueFromOperand(&operand) ||
                        (generic.isDpsInit(&operand) &&
                         isAccumulated(generic, operand))
                  : hasOwnSchedule(op))
        add(&operand);
  }
  return read;
}

namespace {
class Outliner {
public:
  explicit Outliner(const KernelGroup &group)
      : group(group), read(tensorsReadBy(group)), host(group.ops().front()),
        body(host.getContext()) {
    body.createBlock(&region);
  }

  void replaceWithLaunch(UniqueFunctions &kernels,
                         const VaryingOffsets &offsets);

private:
  void addOutput(OpResult result);
  Value addInput(Value value);
  Value bringIn(Value value);
  Value bringIn(OpOperand &operand);
  Operation *cloneIn(Operation *op);

  const KernelGroup &group;
  DenseSet<Value> read;
  OpBuilder host, body;
  Region region;
  IRMapping inside;
  DenseMap<OpOperand *, Value> outputArguments;
  SmallVector<Value> inputs, outputs, results;
};

struct OutlineKernels : nn::impl::OutlineKernelsPassBase<OutlineKernels> {
  void runOnOperation() override {
    UniqueFunctions kernels(getOperation());
    for (func::FuncOp entry :
         llvm::to_vector(getOperation().getOps<func::FuncOp>())) {
      accumulateScatters(entry, [&] {
        VaryingOffsets offsets(entry);
        for (const KernelGroup &group : KernelGroup::findAll(entry))
          Outliner(group).replaceWithLaunch(kernels, offsets);
      });
      entry.walk(forwardSliceExtent);
      eraseDeadOps(entry);
    }
  }
};
} // namespace

void Outliner::addOutput(OpResult result) {
  Location loc = result.getLoc();
  BlockArgument argument = region.addArgument(result.getType(), loc);
  results.push_back(result);
  if (OpOperand *updated = updatedOperand(group, result)) {
    outputArguments[updated] = argument;
    outputs.push_back(updated->get());
  } else if (auto scatter = result.getDefiningOp<ScatterOpInterface>()) {
    outputs.push_back(tensor::EmptyOp::create(host, loc, result.getType(),
                                              scatter.getSizes()));
  } else if (hasOwnSchedule(result.getOwner())) {
    // It has the leading axes of its last tensor.
    Value model =
        *llvm::find_if(llvm::reverse(result.getOwner()->getOperands()),
                       [](Value x) { return isa<TensorType>(x.getType()); });
    auto type = cast<RankedTensorType>(result.getType());
    SmallVector<Value> sizes;
    for (int64_t axis : llvm::seq(type.getRank()))
      if (type.isDynamicDim(axis))
        sizes.push_back(getValueOrCreateConstantIndexOp(
            host, loc, originalExtent(host, loc, model, axis)));
    outputs.push_back(tensor::EmptyOp::create(host, loc, type, sizes));
  } else {
    outputs.push_back(emptyLike(host, loc, result));
  }
}

Value Outliner::addInput(Value value) {
  inputs.push_back(value);
  return region.insertArgument(inputs.size() - 1, value.getType(),
                               value.getLoc());
}

Value Outliner::bringIn(Value value) {
  if (Value known = inside.lookupOrNull(value))
    return known;
  Operation *producer = value.getDefiningOp();
  // Inside a kernel, an empty tensor is a shape with no memory to read.
  if (isa_and_nonnull<tensor::ExtractSliceOp, linalg::FillOp>(producer) ||
      (isa_and_nonnull<tensor::EmptyOp>(producer) && !read.contains(value)) ||
      (isa_and_nonnull<arith::ConstantOp>(producer) &&
       !isa<ShapedType>(value.getType())))
    return cloneIn(producer)->getResult(0);
  inside.map(value, addInput(value));
  return inside.lookup(value);
}

Value Outliner::bringIn(OpOperand &operand) {
  if (Value argument = outputArguments.lookup(&operand))
    return argument;
  InsertSliceOp update = group.insertionUpdating(operand);
  Value whole =
      update ? outputArguments.lookup(&update.getDestMutable()) : Value();
  if (!whole)
    return bringIn(operand.get());
  Operation *slice = operand.get().getDefiningOp();
  SmallVector<Value> operands = {whole};
  for (Value bound : slice->getOperands().drop_front())
    operands.push_back(bringIn(bound));
  return mlir::clone(body, slice, slice->getResultTypes(), operands)
      ->getResult(0);
}

Operation *Outliner::cloneIn(Operation *op) {
  SmallVector<Value> operands;
  for (OpOperand &operand : op->getOpOperands())
    operands.push_back(bringIn(operand));
  visitUsedValuesDefinedAbove(op->getRegions(),
                              [&](OpOperand *use) { bringIn(use->get()); });
  Operation *copy = body.clone(*op, inside);
  copy->setOperands(operands);
  return copy;
}

void Outliner::replaceWithLaunch(UniqueFunctions &kernels,
                                 const VaryingOffsets &offsets) {
  Operation *first = group.ops().front();
  for (Operation *op : group.ops().drop_front())
    if (isa<GenericOp>(op))
      explain(Decision::Fusion, op->getLoc(),
              "is fused into {0}, and runs while its results are in registers",
              Origin{first->getLoc()});
  auto isOutside = [&](Operation *user) { return !group.contains(user); };
  for (Operation *op : group.ops())
    for (OpResult result : op->getResults())
      if (llvm::any_of(result.getUsers(), isOutside) ||
          (isa<GenericOp>(op) && updatedOperand(group, result)))
        addOutput(result);
  for (Operation *op : group.ops())
    cloneIn(op);
  offsets.pass(region, [&](int64_t offset) {
    return addInput(
        arith::ConstantIndexOp::create(host, first->getLoc(), offset));
  });
  func::ReturnOp::create(body, first->getLoc(),
                         llvm::map_to_vector(results, [&](Value result) {
                           return inside.lookup(result);
                         }));

  TypeRange resultTypes = ValueRange(results).getTypes();
  auto kernel = func::FuncOp::create(
      first->getLoc(), kindOf(group),
      host.getFunctionType(region.getArgumentTypes(), resultTypes));
  kernel.getBody().takeBody(region);
  auto launch =
      kernel::LaunchOp::create(host, originsOf(group), resultTypes,
                               kernels.add(kernel).getName(), inputs, outputs);
  for (auto [old, result] : llvm::zip(results, launch.getResults()))
    old.replaceUsesWithIf(
        result, [&](OpOperand &use) { return isOutside(use.getOwner()); });
  for (Operation *op : llvm::reverse(group.ops()))
    op->erase();
}
