//===- CumsumSchedule.cpp - Running sums ----------------------------------===//
//
// A task takes whole lines, several side by side if they are not contiguous.
//
//===----------------------------------------------------------------------===//

#include "Schedules.h"
#include "Tasks.h"
#include "nn/Codegen/Schedule/Accumulators.h"

#include <numeric>

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;
using namespace mlir::nn::schedule;

/// A cache line of f32.
static constexpr int64_t kMostAbreast = 16;

void cpu::scheduleCumsum(Emitter &emitter, const Lines &lines) {
  ImplicitLocOpBuilder &b = emitter.b;
  Index outer = lines.outer, length = lines.length, inner = lines.inner;
  int64_t lanes = std::gcd(kMostAbreast, inner.constant().value_or(1));
  Tiling tiles(
      {outer, floorDiv(inner, lanes)},
      max(floorDiv(static_cast<int64_t>(kTaskCycles), max(4 * length, 1)), 1));
  emitTasks(b, tiles.count(), [&](Index task) {
    emitLoops(b, tiles.tile(task), {}, [&](ArrayRef<Index> at, Carried none) {
      emitRunningSums(b, lines, at[0], at[1] * lanes, lanes);
      return none;
    });
  });
}
