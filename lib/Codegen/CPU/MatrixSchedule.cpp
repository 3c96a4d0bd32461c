//===- MatrixSchedule.cpp - Factors and solves small matrices -------------===//

#include "Schedules.h"
#include "Tasks.h"
#include "nn/Codegen/Schedule/Factorizations.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;
using namespace mlir::nn::schedule;

/// Each task has working memory of its own, which its groups take turns with.
static constexpr int64_t kMostTasks = 128;

void cpu::scheduleMatrices(Emitter &emitter, const Matrices &matrices) {
  ImplicitLocOpBuilder &b = emitter.b;
  MatrixItems items(matrices);
  Type element = matrices.matrix.element;
  auto lanes =
      static_cast<int64_t>(llvm::bit_ceil<uint64_t>(std::clamp<int64_t>(
          items.count().upperBound(), 1, emitter.target.lanes(element))));
  Index groups = ceilDiv(items.count(), lanes),
        size = items.workspace() * lanes;
  Index perTask =
      max(ceilDiv(groups, kMostTasks),
          ceilDiv(static_cast<int64_t>(kTaskCycles), max(4 * size, 1)));
  Index tasks = ceilDiv(groups, perTask);
  Value scratch = emitter.scratch(element, tasks * size);
  emitTasks(b, tasks, [&](Index task) {
    emitEach(b, {task * perTask, min(perTask, groups - task * perTask)},
             [&](Index group) {
               items.emit(emitter, group * lanes, lanes,
                          {scratch, element, task * size, {}}, lanes);
             });
  });
}
