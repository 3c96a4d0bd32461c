//===- TransposeSchedule.cpp - Copies that change the layout --------------===//
//
// A square of elements is loaded along the loop that is contiguous in the
// source, turned in registers, and stored along the one that is contiguous in
// the destination. The last square of a loop steps back to fit.
//
//===----------------------------------------------------------------------===//

#include "Packing.h"
#include "Schedules.h"
#include "Shuffles.h"
#include "Tasks.h"
#include "nn/Codegen/Schedule/Point.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;
using namespace mlir::nn::schedule;

LogicalResult cpu::scheduleTranspose(Emitter &emitter, Nest nest,
                                     std::optional<Index> rowCount) {
  if (!isCopy(nest))
    return failure();
  Access from = nest.body.reads[0].access, to = nest.body.writes[0].access;
  std::optional<unsigned> loaded = contiguousLoop(nest, from);
  std::optional<unsigned> stored = contiguousLoop(nest, to);
  if (!loaded || !stored || from.distance(*stored) <= 1 ||
      to.distance(*loaded) <= 1)
    return failure();
  int64_t lanes = emitter.target.lanes(from.element);
  SmallVector<int64_t> side(nest.loops.size(), 1);
  for (unsigned loop : {*loaded, *stored})
    side[loop] = std::min(lanes, nest.loops[loop].typicalExtent());
  // A sliver moves faster element by element.
  if (side[*loaded] * side[*stored] < 3 * lanes || from.element.isInteger(1))
    return failure();

  // What counts for the order of loops is the step from square to square.
  Nest squares = nest;
  for (Access *access : squares.accesses())
    for (unsigned loop : {*loaded, *stored})
      access->strides[loop] = access->strides[loop] * side[loop];
  SmallVector<unsigned> order = nest.parallelLoops();
  squares.sortOutermostFirst(order);
  Tiling tiles(llvm::map_to_vector(order,
                                   [&](unsigned loop) {
                                     return ceilDiv(nest.loops[loop].extent,
                                                    side[loop]);
                                   }),
               kTaskCycles / static_cast<double>(6 * lanes));

  ImplicitLocOpBuilder &b = emitter.b;
  auto copySquare = [&](ArrayRef<Index> counters, Carried none) {
    SmallVector<Index> corner(nest.loops.size());
    for (auto [loop, counter] : llvm::zip_equal(order, counters))
      corner[loop] =
          side[loop] == 1
              ? counter
              : min(counter * side[loop], nest.loops[loop].extent - side[loop]);
    Index source = from.address(corner), destination = to.address(corner);
    SmallVector<Value> rows;
    for (Index row : llvm::seq(side[*stored])) {
      if (rowCount)
        row = min(row, *rowCount - 1 - corner[*stored]);
      rows.push_back(resize(
          b,
          load(b, from, source + from.strides[*stored] * row, 1, side[*loaded]),
          lanes));
    }
    rows.resize(lanes, Value(rows.back()));
    rows = transpose(b, rows);
    for (int64_t row : llvm::seq(side[*loaded]))
      store(b, resize(b, rows[row], side[*stored]), to,
            destination + to.strides[*loaded] * row, 1);
    return none;
  };
  emitTasks(b, tiles.count(), [&](Index task) {
    emitLoops(b, tiles.tile(task), {}, copySquare);
  });
  return success();
}
