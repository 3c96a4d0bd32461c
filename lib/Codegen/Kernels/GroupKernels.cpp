//===- GroupKernels.cpp - Make the ops of each kernel adjacent ------------===//
//
// Bufferization later sees each kernel as reading and writing whole tensors. It
// keeps any order correct by copying; the care here is to give it no cause to.
//
//===----------------------------------------------------------------------===//

#include "KernelGroup.h"
#include "nn/Codegen/Fusion/CodeMotion.h"
#include "nn/Codegen/Fusion/GenericBuilder.h"

#include "nn/Codegen/Fusion/GenericTraits.h"
#include "nn/Codegen/Kernels/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::nn {
#define GEN_PASS_DEF_GROUPKERNELSPASS
#include "nn/Codegen/Kernels/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;
using linalg::GenericOp;
using tensor::ExtractSliceOp;
using tensor::InsertSliceOp;

static bool isFill(Operation *op) {
  auto generic = dyn_cast_or_null<GenericOp>(op);
  return generic && generic.getNumDpsInputs() == 0 && isElementwise(generic) &&
         bodySize(generic) == 0;
}

static Value copyOf(OpBuilder &b, Value tensor) {
  Location loc = tensor.getLoc();
  return createCopy(b, loc, tensor, emptyLike(b, loc, tensor)).getResult(0);
}

/// CSE has shared equal fills and empty tensors. Making one again is cheaper
/// than the copy that a user who overwrites it would need.
static void unshareStartingValues(Operation *op) {
  if (!isa<InsertSliceOp, tensor::InsertOp, scf::ForOp>(op))
    return;
  for (OpOperand &operand : op->getOpOperands()) {
    Operation *producer = operand.get().getDefiningOp();
    if (isFill(producer) || isa_and_nonnull<tensor::EmptyOp>(producer))
      operand.set(OpBuilder(op).clone(*producer)->getResult(
          cast<OpResult>(operand.get()).getResultNumber()));
  }
}

/// Stacks a loop's state first thing, so that the next state can take its
/// place.
static void stackStateEarly(InsertSliceOp insert, OpOrder &order) {
  Block *body = insert->getBlock();
  auto isCarried = [&](Value value) {
    return llvm::is_contained(body->getArguments(), value);
  };
  if (isCarried(insert.getSource()) && isCarried(insert.getDest()) &&
      insert.getDest().hasOneUse() && insert != &body->front())
    (void)hoistAfter(insert, &body->front(), order);
}

/// Whether something after `point` reads `tensor`, or a slice of it.
static bool isReadAfter(Value tensor, Operation *point, Operation *except,
                        OpOrder &order) {
  return llvm::any_of(tensor.getUsers(), [&](Operation *user) {
    if (user == except || isa<tensor::DimOp>(user))
      return false;
    if (isa<ExtractSliceOp>(user))
      return isReadAfter(user->getResult(0), point, except, order);
    Operation *local = point->getBlock()->findAncestorOpInBlock(*user);
    return local && order.isBefore(point, local);
  });
}

static LogicalResult attach(InsertSliceOp insert, GenericOp producer,
                            OpOrder &order) {
  auto earlier = insert.getDest().getDefiningOp<InsertSliceOp>();
  if (earlier && KernelGroup(producer).contains(earlier)) {
    if (insert->getNumOperands() != 2 ||
        !isIndependentInsertion(insert, producer))
      return failure();
    order.moveAfter(insert, earlier);
    return success();
  }
  if (insert.getDest().getDefiningOp() == producer)
    return failure();
  if (!isReadAfter(insert.getDest(), producer, insert, order) &&
      succeeded(hoistAfter(insert, producer, order)))
    return success();
  return sinkBefore(producer, insert, order);
}

/// Lets the other readers of an inserted value find it in the whole, so that it
/// is written once.
static void readFromWhole(InsertSliceOp insert) {
  auto readsInPlace = [&](OpOperand &use) {
    auto user = dyn_cast<GenericOp>(use.getOwner());
    return use.getOwner() == insert || (user && user.isDpsInput(&use));
  };
  auto overwrites = [](OpOperand &use) {
    auto user = dyn_cast<DestinationStyleOpInterface>(use.getOwner());
    return isa<scf::ForOp>(use.getOwner()) || (user && user.isDpsInit(&use));
  };
  Value part = insert.getSource();
  if (part.hasOneUse() || !llvm::all_of(part.getUses(), readsInPlace) ||
      llvm::any_of(insert->getUses(), overwrites))
    return;
  OpBuilder b(insert);
  Operation *last = insert;
  while (isa<InsertSliceOp>(last->getNextNode()))
    last = last->getNextNode();
  b.setInsertionPointAfter(last);
  part.replaceAllUsesExcept(
      ExtractSliceOp::create(b, insert.getLoc(), insert.getSourceType(), insert,
                             insert.getMixedOffsets(), insert.getMixedSizes(),
                             insert.getMixedStrides()),
      insert);
}

static void attachInsertions(func::FuncOp function, OpOrder &order) {
  SmallVector<InsertSliceOp> inserts;
  function.walk([&](InsertSliceOp insert) { inserts.push_back(insert); });
  auto producerOf = [](InsertSliceOp insert) {
    auto producer = insert.getSource().getDefiningOp<GenericOp>();
    return producer && producer->getBlock() == insert->getBlock() &&
                   !isIrregular(producer)
               ? producer
               : GenericOp();
  };
  for (InsertSliceOp insert : inserts)
    if (GenericOp producer = producerOf(insert); producer && !isFill(producer))
      (void)attach(insert, producer, order);

  for (InsertSliceOp insert : inserts) {
    GenericOp producer = producerOf(insert);
    if (producer && KernelGroup(producer).contains(insert)) {
      readFromWhole(insert);
    } else if (!isFill(producer) ||
               failed(sinkBefore(producer, insert, order))) {
      OpBuilder b(insert);
      insert.getSourceMutable().set(copyOf(b, insert.getSource()));
    }
  }
}

static void attachEpilogue(GenericOp reduction, OpOrder &order) {
  Operation *first = nullptr;
  for (Operation *user : reduction->getUsers()) {
    Operation *local = reduction->getBlock()->findAncestorOpInBlock(*user);
    if (!first || order.isBefore(local, first))
      first = local;
  }
  auto epilogue = dyn_cast_or_null<GenericOp>(first);
  if (!epilogue || !canFinishWith(reduction, epilogue))
    return;
  // Of two reductions that share an epilogue, the first keeps it.
  auto rival = dyn_cast<GenericOp>(epilogue->getPrevNode());
  if (!rival || !canFinishWith(rival, epilogue))
    order.moveBefore(reduction, epilogue);
}

namespace {
/// Finds the uses of slices that cannot read them where they lie.
class SliceReads {
public:
  explicit SliceReads(func::FuncOp function)
      : groups(KernelGroup::findAll(function)) {
    for (const KernelGroup &group : groups)
      for (Operation *op : group.ops())
        groupOf[op] = &group;
  }

  bool needsCopy(OpOperand &use) const {
    Operation *user = use.getOwner();
    if (isa<ExtractSliceOp, tensor::DimOp>(user))
      return false;
    auto reader = isa<GenericOp>(user) ? cast<GenericOp>(user)
                                       : user->getParentOfType<GenericOp>();
    if (!reader ||
        (reader == user && reader.isDpsInit(&use) && isIrregular(reader)))
      return true;
    const KernelGroup *group = groupOf.lookup(reader);
    return !group->insertionUpdating(use) &&
           isOverwrittenFirst(use.get(), *group);
  }

private:
  /// Then copying the slice early saves copying the whole tensor.
  static bool isOverwrittenFirst(Value slice, const KernelGroup &reader) {
    Value whole = slice;
    while (auto outer = whole.getDefiningOp<ExtractSliceOp>())
      whole = outer.getSource();
    return llvm::any_of(whole.getUsers(), [&](Operation *user) {
      auto insert = dyn_cast<InsertSliceOp>(user);
      Operation *end =
          user->getBlock()->findAncestorOpInBlock(*reader.ops().back());
      return insert && insert.getDest() == whole && end &&
             !end->isBeforeInBlock(insert);
    });
  }

  std::vector<KernelGroup> groups;
  DenseMap<Operation *, const KernelGroup *> groupOf;
};

struct GroupKernels : nn::impl::GroupKernelsPassBase<GroupKernels> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    function.walk(joinProducers);
    function.walk(unshareStartingValues);
    eraseDeadOps(function);
    OpOrder order;
    function.walk(
        [&](InsertSliceOp insert) { stackStateEarly(insert, order); });
    attachInsertions(function, order);
    SmallVector<GenericOp> generics;
    function.walk([&](GenericOp op) { generics.push_back(op); });
    for (GenericOp op : generics)
      attachEpilogue(op, order);
    copySlices(function);
  }

  static void copySlices(func::FuncOp function) {
    SliceReads reads(function);
    llvm::MapVector<Value, SmallVector<OpOperand *>> usesOfCopy;
    function.walk([&](ExtractSliceOp slice) {
      for (OpOperand &use : slice->getUses())
        if (reads.needsCopy(use))
          usesOfCopy[slice].push_back(&use);
    });
    for (auto &[slice, uses] : usesOfCopy) {
      OpBuilder b(function.getContext());
      b.setInsertionPointAfterValue(slice);
      Value copy = copyOf(b, slice);
      for (OpOperand *use : uses)
        use->set(copy);
    }
  }
};
} // namespace
