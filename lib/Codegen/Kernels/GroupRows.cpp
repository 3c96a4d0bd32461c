//===- GroupRows.cpp - Join the ops that can run a row at a time ----------===//
//
// A row kernel has loops over rows, and then over columns. Each of its generics
// covers them all, and reduces the columns, the rows or neither; or it covers
// the rows alone. Whoever holds a row can run them in turn, as long as each
// reads the others' results at the point where they were made, and none needs a
// total over the rows.
//
//===----------------------------------------------------------------------===//

#include "KernelGroup.h"
#include "nn/Codegen/Fusion/CodeMotion.h"

#include "nn/Codegen/Fusion/GenericTraits.h"
#include "nn/Codegen/Kernels/Passes.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Linalg/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::nn {
#define GEN_PASS_DEF_GROUPROWSPASS
#include "nn/Codegen/Kernels/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;
using linalg::GenericOp;

/// 32 elements for each thread of a block.
static constexpr int64_t kMostColumns = 8192;
/// A thread takes so short a row alone, wherever its elements lie.
static constexpr int64_t kMostStridedColumns = 8;
/// These bound the registers and the code of a kernel.
static constexpr size_t kMostWholeReads = 6;
static constexpr int64_t kMostOps = 300;
static constexpr unsigned kMostReaders = 64;

static bool canBeStage(GenericOp op) {
  return op && !isJoined(op) && !isIrregular(op) && !isContraction(op) &&
         isAssociative(op) && !llvm::is_contained(staticExtents(op), 0) &&
         llvm::none_of(op->getUsers(), llvm::IsaPred<tensor::InsertSliceOp>);
}

namespace {
class RowGroup {
public:
  /// Fails unless `op` reduces rows that fit.
  static std::optional<RowGroup> startFrom(GenericOp op);

  void grow(OpOrder &order);
  void mark();

private:
  RowGroup() = default;

  SmallVector<GenericOp> findNeighbours() const;
  AffineMap placeLoops(GenericOp op) const;
  bool hasRightKind(GenericOp op, AffineMap loops) const;
  bool passesInPlace(GenericOp from, AffineMap fromLoops, GenericOp to,
                     AffineMap toLoops) const;
  bool hasRoomFor(GenericOp op, AffineMap loops) const;
  bool tryToAdd(GenericOp op, OpOrder &order);
  void note(GenericOp op, AffineMap loops);
  bool reducesRows(GenericOp op, AffineMap loops) const;

  unsigned rowRank = 0;
  SmallVector<int64_t> extents;
  SmallVector<Operation *> members;
  DenseMap<Operation *, AffineMap> loopsOf;
  /// Where members read or write each tensor, if plainly.
  llvm::MapVector<Value, AffineMap> places;
};
} // namespace

std::optional<RowGroup> RowGroup::startFrom(GenericOp op) {
  if (!canBeStage(op) || op.getNumReductionLoops() == 0)
    return std::nullopt;
  auto *whole = llvm::find_if(op->getOpOperands(), [&](OpOperand &operand) {
    return isOneToOne(op.getMatchingIndexingMap(&operand));
  });
  if (whole == op->getOpOperands().end())
    return std::nullopt;
  // The kernel's loops follow that operand's axes.
  SmallVector<unsigned> rows, columns;
  bool isContiguous = false;
  for (AffineExpr axis : op.getMatchingIndexingMap(whole).getResults())
    if (auto loop = dyn_cast<AffineDimExpr>(axis)) {
      isContiguous = linalg::isReductionIterator(
          op.getIteratorTypesArray()[loop.getPosition()]);
      (isContiguous ? columns : rows).push_back(loop.getPosition());
    }
  RowGroup group;
  group.rowRank = rows.size();
  SmallVector<int64_t> own = staticExtents(op);
  int64_t width = 1;
  for (unsigned loop : columns) {
    if (ShapedType::isDynamic(own[loop]) || own[loop] > kMostColumns)
      return std::nullopt;
    width *= own[loop];
    if (width > (isContiguous ? kMostColumns : kMostStridedColumns))
      return std::nullopt;
  }
  rows.append(columns);
  for (unsigned loop : rows)
    group.extents.push_back(own[loop]);
  group.members = {op};
  group.note(op, inversePermutation(
                     AffineMap::getPermutationMap(rows, op.getContext())));
  return group;
}

void RowGroup::note(GenericOp op, AffineMap loops) {
  loopsOf[op] = loops;
  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap map = op.getMatchingIndexingMap(&operand).compose(loops);
    Value tensor =
        op.isDpsInit(&operand) ? op.getTiedOpResult(&operand) : operand.get();
    if (isa<TensorType>(tensor.getType()) && isPlain(map))
      places.try_emplace(tensor, map);
  }
}

SmallVector<GenericOp> RowGroup::findNeighbours() const {
  llvm::SmallSetVector<Operation *, 8> found;
  for (auto [tensor, map] : places) {
    found.insert(tensor.getDefiningOp());
    if ((isOneToOne(map) || loopsOf.contains(tensor.getDefiningOp())) &&
        !tensor.hasNUsesOrMore(kMostReaders))
      found.insert_range(tensor.getUsers());
  }
  SmallVector<GenericOp> neighbours;
  for (Operation *op : found)
    if (op && op->getBlock() == members.front()->getBlock() &&
        !loopsOf.contains(op) && canBeStage(dyn_cast<GenericOp>(op)))
      neighbours.push_back(cast<GenericOp>(op));
  return neighbours;
}

/// Matches the loops of `op` to the kernel's, by the tensors that both walk.
AffineMap RowGroup::placeLoops(GenericOp op) const {
  SmallVector<AffineExpr> loops(op.getNumLoops());
  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap theirs = places.lookup(
        op.isDpsInit(&operand) ? op.getTiedOpResult(&operand) : operand.get());
    AffineMap own = op.getMatchingIndexingMap(&operand);
    if (!theirs || !isPlain(own))
      continue;
    for (auto [axis, place] : llvm::zip(own.getResults(), theirs.getResults()))
      if (auto loop = dyn_cast<AffineDimExpr>(axis);
          loop && isa<AffineDimExpr>(place) && !loops[loop.getPosition()])
        loops[loop.getPosition()] = place;
  }
  // What shares only a row's total may still have columns like the kernel's.
  unsigned column = rowRank;
  for (auto [loop, extent] : llvm::zip(loops, staticExtents(op))) {
    if (!loop)
      loop = getAffineDimExpr(column++, op.getContext());
    unsigned position = cast<AffineDimExpr>(loop).getPosition();
    if (position >= extents.size() || extents[position] != extent)
      return {};
  }
  auto map = AffineMap::get(extents.size(), 0, loops, op.getContext());
  return isPlain(map) ? map : AffineMap();
}

bool RowGroup::reducesRows(GenericOp op, AffineMap loops) const {
  SmallVector<unsigned> reduced;
  op.getReductionDims(reduced);
  return !reduced.empty() && loops.getDimPosition(reduced.front()) < rowRank;
}

bool RowGroup::hasRightKind(GenericOp op, AffineMap loops) const {
  auto isRow = [&](unsigned loop) {
    return loops.getDimPosition(loop) < rowRank;
  };
  if (!isOneToOne(loops))
    return isElementwise(op) && op.getNumLoops() == rowRank &&
           llvm::all_of(llvm::seq(rowRank), isRow);
  bool ofRows = reducesRows(op, loops);
  return isElementwise(op) ||
         llvm::all_of(llvm::enumerate(op.getIteratorTypesArray()),
                      [&](auto it) {
                        return linalg::isReductionIterator(it.value()) ==
                               (isRow(it.index()) == ofRows);
                      });
}

bool RowGroup::passesInPlace(GenericOp from, AffineMap fromLoops, GenericOp to,
                             AffineMap toLoops) const {
  return !gathersFrom(to, from) &&
         llvm::all_of(to->getOpOperands(), [&](OpOperand &use) {
           if (use.get().getDefiningOp() != from)
             return true;
           OpOperand *made = from.getDpsInitOperand(
               cast<OpResult>(use.get()).getResultNumber());
           return to.isDpsInput(&use) &&
                  !(isAccumulated(from, *made) &&
                    reducesRows(from, fromLoops)) &&
                  from.getMatchingIndexingMap(made).compose(fromLoops) ==
                      to.getMatchingIndexingMap(&use).compose(toLoops);
         });
}

bool RowGroup::hasRoomFor(GenericOp op, AffineMap loops) const {
  DenseSet<std::pair<Value, AffineMap>> reads;
  int64_t ops = 0;
  SmallVector<Operation *> all = members;
  all.push_back(op);
  for (Operation *each : all) {
    auto stage = cast<GenericOp>(each);
    ops += bodySize(stage);
    for (OpOperand *input : stage.getDpsInputOperands()) {
      AffineMap map = stage.getMatchingIndexingMap(input).compose(
          stage == op ? loops : loopsOf.at(stage));
      Operation *producer = input->get().getDefiningOp();
      if (producer != op && !loopsOf.contains(producer) && isOneToOne(map))
        reads.insert({input->get(), map});
    }
  }
  return ops <= kMostOps && reads.size() <= kMostWholeReads;
}

bool RowGroup::tryToAdd(GenericOp op, OpOrder &order) {
  AffineMap loops = placeLoops(op);
  if (!loops || !hasRightKind(op, loops) || !hasRoomFor(op, loops))
    return false;
  for (Operation *member : members) {
    auto other = cast<GenericOp>(member);
    if (!passesInPlace(other, loopsOf[other], op, loops) ||
        !passesInPlace(op, loops, other, loopsOf[other]))
      return false;
  }
  Operation *added = op;
  bool isEarlier = order.isBefore(op, members.front());
  if (failed(isEarlier ? makeAdjacent(added, members, order)
                       : makeAdjacent(members, added, order)))
    return false;
  members.insert(isEarlier ? members.begin() : members.end(), op);
  note(op, loops);
  return true;
}

void RowGroup::grow(OpOrder &order) {
  for (bool hasGrown = true; hasGrown;) {
    hasGrown = false;
    // Of those that come later, the nearest first: the others may need them.
    SmallVector<GenericOp> neighbours = findNeighbours();
    llvm::sort(neighbours,
               [&](GenericOp a, GenericOp b) { return order.isBefore(a, b); });
    for (GenericOp op : neighbours)
      hasGrown |= tryToAdd(op, order);
  }
}

void RowGroup::mark() {
  // A reduction and its epilogue are one kernel anyway.
  if (llvm::count_if(
          members, [&](Operation *op) { return isOneToOne(loopsOf[op]); }) < 2)
    return;
  Builder b(members.front());
  for (Operation *op : members) {
    op->setAttr(kRowLoops, AffineMapAttr::get(loopsOf[op]));
    op->setAttr(kRowRank, b.getI64IntegerAttr(rowRank));
    if (op != members.front())
      op->setAttr(kJoined, b.getUnitAttr());
  }
}

namespace {
struct GroupRows : nn::impl::GroupRowsPassBase<GroupRows> {
  void runOnOperation() override {
    getOperation().walk(joinProducers);
    SmallVector<GenericOp> ops;
    getOperation().walk([&](GenericOp op) { ops.push_back(op); });
    OpOrder order;
    for (GenericOp op : ops)
      if (std::optional<RowGroup> group = RowGroup::startFrom(op)) {
        group->grow(order);
        group->mark();
      }
  }
};
} // namespace
