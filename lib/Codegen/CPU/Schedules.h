//===- Schedules.h - The ways to run a kernel on a CPU ----------*- C++ -*-===//
//
// Each emits one or more rounds of tasks at the emitter's insertion point.
//
//===----------------------------------------------------------------------===//

#ifndef NN_LIB_CODEGEN_CPU_SCHEDULES_H
#define NN_LIB_CODEGEN_CPU_SCHEDULES_H

#include "nn/Codegen/Schedule/KernelReader.h"
#include "nn/Codegen/Schedule/Nest.h"

namespace mlir::nn::cpu {

/// Runs any nest, vectorized along its cheapest loop.
void scheduleLoops(schedule::Emitter &emitter, schedule::Nest nest);

/// Runs a nest that sums products of its two reads, with a tile of sums held in
/// registers. Fails, having emitted no task, if no two loops can form a tile.
LogicalResult scheduleContraction(schedule::Emitter &emitter,
                                  schedule::Nest nest, bool allowsWinograd);

/// Runs a copy whose source and destination are contiguous along different
/// loops. Fails, having emitted no task, for any other nest. Where the source
/// has only `rows` along the destination's contiguous loop, the last is
/// repeated.
LogicalResult scheduleTranspose(schedule::Emitter &emitter, schedule::Nest nest,
                                std::optional<Index> rows = std::nullopt);

void scheduleScatter(schedule::Emitter &emitter,
                     const schedule::Scatter &scatter);

void scheduleCumsum(schedule::Emitter &emitter, const schedule::Lines &lines);

/// Runs a scatter that has sorted keys for indices, in parallel over its rows.
void scheduleSegments(schedule::Emitter &emitter,
                      schedule::KernelReader &reader, ScatterOpInterface op);

void scheduleMatrices(schedule::Emitter &emitter,
                      const schedule::Matrices &matrices);

/// The extents from the transformed axis on are static.
void scheduleFourier(schedule::Emitter &emitter,
                     const schedule::Spectra &spectra);

/// The lines are in order by their lowest `sortedBits` already.
void scheduleSort(schedule::Emitter &emitter, const schedule::Lines &lines,
                  int64_t sortedBits);

/// The same for long lines, in time linear in their length.
void scheduleRadixSort(schedule::Emitter &emitter, const schedule::Lines &lines,
                       int64_t sortedBits);

} // namespace mlir::nn::cpu

#endif // NN_LIB_CODEGEN_CPU_SCHEDULES_H
