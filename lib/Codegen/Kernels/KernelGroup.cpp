//===- KernelGroup.cpp - The adjacent ops that form one kernel ------------===//

#include "KernelGroup.h"

#include "nn/Codegen/Fusion/GenericTraits.h"

using namespace mlir;
using namespace mlir::nn;
using linalg::GenericOp;
using tensor::InsertSliceOp;

static bool areDisjoint(InsertSliceOp lhs, InsertSliceOp rhs) {
  auto endsBefore = [](InsertSliceOp first, InsertSliceOp second, size_t axis) {
    int64_t offset = first.getStaticOffsets()[axis];
    int64_t size = first.getStaticSizes()[axis];
    int64_t next = second.getStaticOffsets()[axis];
    return !ShapedType::isDynamicShape({offset, size, next}) &&
           first.getStaticStrides()[axis] == 1 &&
           second.getStaticStrides()[axis] == 1 && offset + size <= next;
  };
  return llvm::any_of(
      llvm::seq(lhs.getStaticOffsets().size()), [&](size_t axis) {
        return endsBefore(lhs, rhs, axis) || endsBefore(rhs, lhs, axis);
      });
}

/// Whether only other insertions lie between `producer` and a later `insert`.
static bool followsClosely(InsertSliceOp insert, Operation *producer) {
  Operation *next = producer->getNextNode();
  while (next != insert && isa<InsertSliceOp>(next))
    next = next->getNextNode();
  return next == insert;
}

bool nn::isIndependentInsertion(InsertSliceOp insert, Operation *producer) {
  Value whole = insert.getDest();
  while (auto earlier = whole.getDefiningOp<InsertSliceOp>()) {
    if (!followsClosely(earlier, producer))
      break;
    if (!whole.hasOneUse() || !areDisjoint(earlier, insert) ||
        earlier.getSource().getDefiningOp() != producer)
      return false;
    whole = earlier.getDest();
  }
  return whole.getDefiningOp() != producer;
}

bool nn::canFinishWith(GenericOp reduction, GenericOp epilogue) {
  return !isJoined(reduction) && !isJoined(epilogue) &&
         epilogueLoops(reduction, epilogue) &&
         llvm::none_of(reduction->getUsers(), llvm::IsaPred<InsertSliceOp>);
}

void nn::joinProducers(ScatterOpInterface op) {
  if (op->hasAttr(kJoined))
    return;
  Operation *first = op;
  for (Value operand : op->getOperands().take_front(2)) {
    auto producer = operand.getDefiningOp<GenericOp>();
    if (!op->hasAttr(kFusesOperands) || !producer || !operand.hasOneUse() ||
        producer.getNumResults() != 1 || !isElementwise(producer) ||
        producer->getBlock() != op->getBlock())
      continue;
    producer->moveBefore(first);
    std::exchange(first, producer)
        ->setAttr(kJoined, UnitAttr::get(op.getContext()));
  }
}

KernelGroup::KernelGroup(Operation *first) : members{first} {
  while (members.back()->getNextNode()->hasAttr(kJoined))
    members.push_back(members.back()->getNextNode());
  auto last = dyn_cast<GenericOp>(first);
  if (!last || isJoined(last) || isIrregular(last))
    return;
  auto next = dyn_cast<GenericOp>(last->getNextNode());
  if (next && canFinishWith(last, next))
    members.push_back(last = next);
  while (auto insert = dyn_cast<InsertSliceOp>(members.back()->getNextNode())) {
    if (insert.getSource().getDefiningOp() != last ||
        !isIndependentInsertion(insert, last))
      break;
    members.push_back(insert);
  }
}

std::vector<KernelGroup> KernelGroup::findAll(Operation *root) {
  std::vector<KernelGroup> groups;
  root->walk([&](Operation *op) {
    if ((isa<GenericOp>(op) || hasOwnSchedule(op)) &&
        (groups.empty() || !groups.back().contains(op)))
      groups.emplace_back(op);
  });
  return groups;
}

InsertSliceOp KernelGroup::insertionUpdating(OpOperand &operand) const {
  auto slice = operand.get().getDefiningOp<tensor::ExtractSliceOp>();
  auto reader = dyn_cast<GenericOp>(operand.getOwner());
  if (!slice || !reader || !reader.isDpsInput(&operand))
    return {};
  AffineMap map = reader.getMatchingIndexingMap(&operand);
  for (Operation *member : members) {
    auto insert = dyn_cast<InsertSliceOp>(member);
    if (insert && insert.getDest() == slice.getSource() &&
        insert.getSource().getDefiningOp() == reader &&
        insert.getSourceType() == slice.getType() &&
        insert.isSameAs(slice, isEqualConstantIntOrValue) && isOneToOne(map) &&
        map == reader.getIndexingMapMatchingResult(
                   cast<OpResult>(insert.getSource())))
      return insert;
  }
  return {};
}
