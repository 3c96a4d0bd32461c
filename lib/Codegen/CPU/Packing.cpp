//===- Packing.cpp - Copies operands into a better order ------------------===//

#include "Packing.h"

#include "Schedules.h"
#include "Tasks.h"
#include "nn/Codegen/Schedule/Point.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;
using namespace mlir::nn::schedule;

/// The fewest strided elements that repay another round of tasks.
static constexpr double kMinStridedPoints = 4096;
/// A panel copy reads this many rows side by side. Going down a whole panel
/// would wait for memory at every row.
static constexpr int64_t kStreamedRows = 8;

SmallVector<unsigned> cpu::loopsMoving(const Access &operand) {
  return llvm::filter_to_vector(
      llvm::seq<unsigned>(operand.strides.size()),
      [&](unsigned loop) { return operand.moves(loop); });
}

bool cpu::isCopy(const Nest &nest) {
  return !nest.isSerial && nest.accumulators.empty() &&
         nest.body.writes.size() == 1 && nest.body.reads.size() == 1 &&
         nest.body.reads[0].access.storage &&
         nest.body.reads[0].value == nest.body.writes[0].value;
}

std::optional<unsigned> cpu::contiguousLoop(const Nest &nest,
                                            const Access &access) {
  std::optional<unsigned> longest;
  for (auto [loop, stride] : llvm::enumerate(access.strides))
    if (stride.constant() == 1 && nest.loops[loop].extent.constant() > 1 &&
        (!longest || nest.loops[loop].typicalExtent() >
                         nest.loops[*longest].typicalExtent()))
      longest = loop;
  return longest;
}

bool cpu::hasWindows(const Nest &nest, const Access &operand) {
  SmallVector<unsigned> loops = loopsMoving(operand);
  operand.sortOutermostFirst(loops);
  int64_t reach = 0;
  for (unsigned loop : llvm::reverse(loops)) {
    // Which dynamic strides are equal is not known; windows have static ones.
    if (!operand.strides[loop].constant())
      break;
    if (operand.distance(loop) <= reach)
      return true;
    reach += operand.distance(loop) *
             (nest.loops[loop].extent.constant().value_or(2) - 1);
  }
  return false;
}

void cpu::emitCopy(Emitter &emitter, ArrayRef<Loop> loops, Value value,
                   const Access &from, const Access &to) {
  Nest copy;
  for (auto [loop, original] : llvm::enumerate(loops))
    copy.loops.push_back({to.moves(loop) ? original.extent : 1});
  copy.body = {{{value, from}}, {{value, to}}};
  scheduleLoops(emitter, copy);
}

void cpu::emitPanelCopy(Emitter &emitter, ArrayRef<Loop> loops, unsigned across,
                        unsigned down, const Access &from, const Access &to) {
  SmallVector<unsigned> order = loopsMoving(to);
  llvm::erase_if(order, [&](unsigned loop) {
    return loop == across || loop == down || loop + 1 == loops.size();
  });
  from.sortOutermostFirst(order);
  llvm::append_values(order, down, across);
  auto extents = llvm::map_to_vector(order, [&](unsigned loop) {
    return ceilDiv(loops[loop].extent, loop == down ? kStreamedRows : 1);
  });
  int64_t width = loops.back().typicalExtent();
  int64_t lanes = emitter.target.lanes(from.element);
  Tiling tiles(extents,
               2 * kTaskCycles / static_cast<double>(kStreamedRows * width));
  ImplicitLocOpBuilder &b = emitter.b;
  auto copyRows = [&](ArrayRef<Index> counters, Carried none) {
    SmallVector<Index> position(loops.size());
    for (auto [loop, counter] : llvm::zip_equal(order, counters))
      position[loop] = counter;
    Index first = position[down] * kStreamedRows;
    emitEach(b, {first, min(kStreamedRows, loops[down].extent - first)},
             [&](Index row) {
               position[down] = row;
               for (int64_t lane = 0; lane < width; lane += lanes) {
                 position.back() = lane;
                 int64_t count = std::min(lanes, width - lane);
                 store(b, load(b, from, from.address(position), 1, count), to,
                       to.address(position), 1);
               }
             });
    return none;
  };
  emitTasks(b, tiles.count(),
            [&](Index task) { emitLoops(b, tiles.tile(task), {}, copyRows); });
}

Access cpu::allocateLike(Emitter &emitter, const Nest &nest,
                         const Access &operand, ArrayRef<unsigned> order,
                         int64_t slack) {
  Index size;
  SmallVector<Index> strides = nest.denseStrides(
      llvm::filter_to_vector(
          order, [&](unsigned loop) { return operand.moves(loop); }),
      size);
  return {emitter.scratch(operand.element, size + slack), operand.element, 0,
          strides};
}

void cpu::pack(Emitter &emitter, const Nest &nest, Binding &read,
               ArrayRef<unsigned> order) {
  Access packed = allocateLike(emitter, nest, read.access, order);
  emitCopy(emitter, nest.loops, read.value, read.access, packed);
  read.access = packed;
}

/// The operand's own order, but with `loop` innermost.
static SmallVector<unsigned> orderEndingIn(const Access &operand,
                                           unsigned loop) {
  SmallVector<unsigned> order = loopsMoving(operand);
  operand.sortOutermostFirst(order);
  llvm::erase(order, loop);
  order.push_back(loop);
  return order;
}

void cpu::withStagedOperands(
    Emitter &emitter, Nest &nest, unsigned loop,
    function_ref<bool(const Stage &, const Access &)> isStaged,
    function_ref<void()> schedule) {
  SmallVector<std::pair<Binding, Access>> staged;
  for (Stage *stage : {&nest.body, &nest.finish}) {
    auto needsCopy = [&](const Access &operand) {
      return operand.storage && operand.distance(loop) > 1 &&
             isStaged(*stage, operand);
    };
    for (Binding &read : stage->reads)
      if (needsCopy(read.access))
        pack(emitter, nest, read, orderEndingIn(read.access, loop));
    for (Binding &write : stage->writes) {
      if (!needsCopy(write.access))
        continue;
      Access dense = allocateLike(emitter, nest, write.access,
                                  orderEndingIn(write.access, loop));
      staged.emplace_back(write, dense);
      write.access = dense;
    }
  }
  schedule();
  for (auto &[write, dense] : staged)
    emitCopy(emitter, nest.loops, write.value, dense, write.access);
}

void cpu::withContiguousOperands(Emitter &emitter, Nest &nest, unsigned loop,
                                 function_ref<void()> schedule) {
  if (isCopy(nest))
    return schedule();
  // A copy pays if it is used often, or if it can move whole vectors.
  auto pays = [&](const Stage &stage, const Access &operand) {
    double accesses = nest.typicalPoints(nest.parallelLoops());
    if (&stage == &nest.body)
      accesses *= nest.typicalPoints(nest.reductionLoops());
    else if (nest.loops[loop].isReduction)
      return false;
    if (accesses < kMinStridedPoints || hasWindows(nest, operand))
      return false;
    std::optional<unsigned> across = contiguousLoop(nest, operand);
    int64_t lanes = emitter.target.lanes(operand.element);
    return accesses >= 4 * nest.typicalPoints(loopsMoving(operand)) ||
           (across && nest.loops[*across].typicalExtent() >= lanes / 2 &&
            nest.loops[loop].extent.constant() >= lanes);
  };
  withStagedOperands(emitter, nest, loop, pays, schedule);
}
