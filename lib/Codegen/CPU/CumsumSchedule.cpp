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
using vector::CombiningKind;

/// A cache line of f32.
static constexpr int64_t kMostAbreast = 16;

void cpu::scheduleCumsum(Emitter &emitter, const Lines &lines,
                         bool isReversed) {
  ImplicitLocOpBuilder &b = emitter.b;
  auto [input, result, outer, length, inner] = lines;
  int64_t lanes = std::gcd(kMostAbreast, inner.constant().value_or(1));
  Type wide = runningSumType(result.element);
  Tiling tiles(
      {outer, floorDiv(inner, lanes)},
      max(floorDiv(static_cast<int64_t>(kTaskCycles), max(4 * length, 1)), 1));
  emitTasks(b, tiles.count(), [&](Index task) {
    emitLoops(b, tiles.tile(task), {}, [&](ArrayRef<Index> at, Carried none) {
      Value zero =
          neutral(b, CombiningKind::ADD, Lanes{{}, lanes}.typeOf(wide));
      emitLoop(b, {0, length}, {zero}, [&](Index step, Carried sum) -> Carried {
        Index address =
            (at[0] * length + (isReversed ? length - 1 - step : step)) * inner +
            at[1] * lanes;
        Value term = withElement(b, load(b, input, address, 1, lanes), wide);
        Value next = combine(b, CombiningKind::ADD, sum[0], term);
        store(b, withElement(b, next, result.element), result, address, 1);
        return {next};
      });
      return none;
    });
  });
}
