//===- Gathers.cpp - The adjoint of a read at any position ----------------===//
//
// For `x[n, c, row, column]`, where the loops `n`, `p` and `k` choose the row
// and the column, one `nn.scatter_add` takes
//
//   positions[n, p, k]      the row and the column, as one number
//   updates[n, p, k, c]     summed over any loop that does not move the read
//
// So the positions are not repeated for each channel, and the scatter runs in
// parallel over `n` and on vectors over `c`. Where the updates would be larger
// than any tensor of the op's, a loop makes and adds a block of them at a time.
//
//===----------------------------------------------------------------------===//

#include "Gathers.h"

#include "Combine.h"
#include "nn/Dialect/NN/Builders/Shapes.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::nn;

/// The updates in a block, unless the table is larger.
static constexpr int64_t kBlockUpdates = 1 << 20;

FailureOr<SmallVector<tensor::ExtractOp>>
nn::findGathers(const Formula &formula, unsigned read) {
  SmallVector<tensor::ExtractOp> gathers;
  for (Operation *user : formula.getArgument(read).getUsers()) {
    if (isa<tensor::DimOp>(user))
      continue;
    if (!isa<tensor::ExtractOp>(user))
      return user->emitOpError("cannot be differentiated inside a linalg op; "
                               "read a tensor there with 'tensor.extract'");
    Operation *parent = user->getParentOp();
    while (isa<scf::IfOp>(parent))
      parent = parent->getParentOp();
    if (parent != formula.getBody().getParentOp())
      return user->emitOpError("cannot be differentiated inside this '")
             << parent->getName()
             << "'; make a long or dynamic loop one of the linalg op's own";
    gathers.push_back(cast<tensor::ExtractOp>(user));
  }
  return gathers;
}

/// `value` outside the branches that define it, and zero where they do not run.
static Value passOut(ImplicitLocOpBuilder &b, Value value) {
  OpBuilder::InsertionGuard guard(b);
  while (auto branch =
             dyn_cast<scf::IfOp>(value.getParentBlock()->getParentOp())) {
    b.setInsertionPoint(branch);
    auto copy = scf::IfOp::create(b, value.getType(), branch.getCondition(),
                                  /*withElseRegion=*/true);
    for (auto [from, to] :
         llvm::zip(branch->getRegions(), copy->getRegions())) {
      b.setInsertionPointToEnd(&to.front());
      IRMapping copies;
      if (value.getParentRegion() == &from)
        for (Operation &op : from.front().without_terminator())
          b.clone(op, copies);
      else
        copies.map(value, constant(b, value.getType(), 0).getValue());
      scf::YieldOp::create(b, copies.lookup(value));
    }
    value = copy.getResult(0);
  }
  return value;
}

namespace {
class Scatter {
public:
  Scatter(ImplicitLocOpBuilder &b, const Formula &formula,
          tensor::ExtractOp gather, Value table);

  Expr of(const Formula &update);

private:
  void findPositions(tensor::ExtractOp gather);
  std::optional<unsigned> chooseBlockedLoop(const Formula &update) const;
  Expr scatter(const Formula &update, const Formula &where);
  Expr scatterInBlocks(const Formula &update, unsigned loop);
  Expr restoreAxes(Expr scattered);
  SmallVector<Index> extentsOfAxes(ArrayRef<int64_t> axes) const;

  ImplicitLocOpBuilder &b;
  const Formula &formula;
  SmallVector<Index> shape;
  /// For each axis of the table, the loop whose counter is its index, if any.
  SmallVector<std::optional<unsigned>> walkers;
  /// The axes with no such loop are chosen by the positions. The positions vary
  /// along the batch axes, and not along the inner ones.
  SmallVector<int64_t> batchAxes, chosenAxes, innerAxes;
  /// How many positions there are to choose from.
  Index rows;
  Formula positions;
  /// The axes of the positions, and those of the updates.
  LoopList positionLoops, updateLoops;
  /// The batch axes, one axis of positions, and the inner axes.
  SmallVector<Index> scatteredShape;
};
} // namespace

Scatter::Scatter(ImplicitLocOpBuilder &b, const Formula &formula,
                 tensor::ExtractOp gather, Value table)
    : b(b), formula(formula), shape(extentsOf(b, table)) {
  for (auto [axis, index] : llvm::enumerate(gather.getIndices())) {
    std::optional<unsigned> loop = formula.getLoop(index);
    walkers.push_back(llvm::is_contained(walkers, loop) ? std::nullopt : loop);
    if (!walkers.back())
      chosenAxes.push_back(static_cast<int64_t>(axis));
  }
  findPositions(gather);
  for (auto [axis, loop] : llvm::enumerate(walkers))
    if (loop)
      (positions.variesAlong(*loop) ? batchAxes : innerAxes)
          .push_back(static_cast<int64_t>(axis));

  for (int64_t axis : batchAxes)
    positionLoops.push_back(*walkers[axis]);
  for (unsigned loop : llvm::seq<unsigned>(formula.extents.size())) {
    if (!positions.variesAlong(loop))
      positions.extents[loop] = 1;
    else if (!llvm::is_contained(positionLoops, loop))
      positionLoops.push_back(loop);
  }
  updateLoops = positionLoops;
  for (int64_t axis : innerAxes)
    updateLoops.push_back(*walkers[axis]);

  // An untaken branch adds its zero to the first row, even of an empty table.
  scatteredShape = extentsOfAxes(batchAxes);
  scatteredShape.push_back(max(rows, 1));
  scatteredShape.append(extentsOfAxes(innerAxes));
}

void Scatter::findPositions(tensor::ExtractOp gather) {
  rows = 1;
  for (int64_t axis : chosenAxes)
    rows = rows * shape[axis];
  SmallVector<Value> extents = values(b, shape);
  Type type = positionTypeFor(b, rows.folded(b));
  positions = formula.derive(b, [&](Formula &next) {
    IRMapping copies;
    formula.evaluate(b, next.getArguments(), copies);
    auto copy = cast<tensor::ExtractOp>(copies.lookup(gather.getOperation()));
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(copy);
    Expr position = constant(b, b.getIndexType(), 0);
    for (int64_t axis : chosenAxes)
      position = position * position.wrap(next.add({extents[axis], {}})) +
                 position.wrap(copy.getIndices()[axis]);
    return passOut(b, convert(position, type));
  });
}

/// As the scatter has them: a loop's, where one walks the axis.
SmallVector<Index> Scatter::extentsOfAxes(ArrayRef<int64_t> axes) const {
  return llvm::map_to_vector(axes, [&](int64_t axis) {
    return walkers[axis] ? formula.extents[*walkers[axis]] : shape[axis];
  });
}

Expr Scatter::scatter(const Formula &update, const Formula &where) {
  auto along = [&](ArrayRef<unsigned> loops) {
    return Access::along(b.getContext(), loops, update.extents);
  };
  Expr indices = sumInto(b, where, along(positionLoops));
  Expr updates = sumInto(b, update, along(updateLoops));
  Shape sizes = folded(b, scatteredShape);
  int64_t batchRank = std::ssize(batchAxes);
  return updates.create<ScatterAddOp>(
      tensorTypeOf(sizes, updates.getElementType()), updates, indices,
      dynamicSizes(sizes), batchRank, batchRank);
}

/// The longest loop that can be cut. None if some tensor has all the loops of
/// the updates, and so is as large.
std::optional<unsigned>
Scatter::chooseBlockedLoop(const Formula &update) const {
  SmallVector<Access, 0> accesses = update.getUsedAccesses();
  accesses.append(positions.getUsedAccesses());
  LoopList candidates =
      llvm::filter_to_vector(positionLoops, [&](unsigned loop) {
        return !llvm::is_contained(walkers, loop);
      });
  for (const Access &access : accesses) {
    if (llvm::all_of(updateLoops, [&](unsigned loop) {
          return llvm::is_contained(access.subscripts,
                                    b.getAffineDimExpr(loop));
        }))
      return std::nullopt;
    for (AffineExpr subscript : access.subscripts) {
      LinearForm form(subscript, formula.extents.size());
      llvm::erase_if(candidates,
                     [&](unsigned loop) { return form.steps[loop] < 0; });
    }
  }
  if (candidates.empty())
    return std::nullopt;
  return *llvm::max_element(candidates, [&](unsigned lhs, unsigned rhs) {
    return formula.extents[lhs].upperBound() <
           formula.extents[rhs].upperBound();
  });
}

Expr Scatter::scatterInBlocks(const Formula &update, unsigned loop) {
  Index extent = formula.extents[loop], perStep = 1, tableSize = 1;
  for (unsigned other : updateLoops)
    if (other != loop)
      perStep = perStep * formula.extents[other];
  for (Index size : scatteredShape)
    tableSize = tableSize * size;
  Index step = max(floorDiv(max(tableSize, kBlockUpdates), max(perStep, 1)), 1);
  if ((step >= extent).constant() == true)
    return scatter(update, positions);
  // Blocks of one size have static shapes.
  bool isStatic = step.constant() && extent.constant();
  while (isStatic && !isSame(mod(extent, step), 0))
    step = step - 1;

  Expr zeros =
      full(b, folded(b, scatteredShape), update.getValue().getType(), 0);
  auto blocks = scf::ForOp::create(b, Index(0).value(b), extent.value(b),
                                   step.value(b), zeros.getValue());
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(blocks.getBody());
  Index start(b, blocks.getInductionVar());
  Index size = isStatic ? step : min(step, extent - start);
  Expr block = scatter(update.restrict(b, loop, start, size),
                       positions.restrict(b, loop, start, size));
  scf::YieldOp::create(
      b, (block.wrap(blocks.getRegionIterArg(0)) + block).getValue());
  return {b, blocks.getResult(0)};
}

Expr Scatter::restoreAxes(Expr scattered) {
  SmallVector<Index> wanted = scatteredShape;
  wanted[batchAxes.size()] = rows;
  scattered = takeFirst(scattered, scatteredShape, wanted);
  auto order = llvm::to_vector(
      llvm::concat<const int64_t>(batchAxes, chosenAxes, innerAxes));
  Expr part = transpose(reshape(scattered, folded(b, extentsOfAxes(order))),
                        invertPermutationVector(order));

  // A loop may stop short of its axis or, under a condition, run past it.
  llvm::sort(order);
  SmallVector<Index> walked = extentsOfAxes(order), common, missing;
  for (auto [extent, reached] : llvm::zip_equal(shape, walked)) {
    bool isExact = isSame(extent, reached);
    common.push_back(isExact ? extent : min(extent, reached));
    missing.push_back(isExact ? 0 : extent - common.back());
  }
  return part.wrap(padWithZeros(b, takeFirst(part, walked, common),
                                SmallVector<Index>(shape.size(), 0), missing));
}

Expr Scatter::of(const Formula &update) {
  if (llvm::any_of(llvm::concat<const Index>(shape, formula.extents),
                   [](Index extent) { return isSame(extent, 0); }))
    return {};
  std::optional<unsigned> loop = chooseBlockedLoop(update);
  return restoreAxes(loop ? scatterInBlocks(update, *loop)
                          : scatter(update, positions));
}

Expr nn::scatterInto(ImplicitLocOpBuilder &b, const Formula &update,
                     const Formula &formula, tensor::ExtractOp gather,
                     Value table) {
  return Scatter(b, formula, gather, table).of(update);
}
