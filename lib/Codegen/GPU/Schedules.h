//===- Schedules.h - The ways to run a kernel on a GPU ----------*- C++ -*-===//
//
// Each emits one or more launches at the emitter's insertion point. All depend
// on shapes alone, so a sum has the same bits on every card and in every run.
//
//===----------------------------------------------------------------------===//

#ifndef NN_LIB_CODEGEN_GPU_SCHEDULES_H
#define NN_LIB_CODEGEN_GPU_SCHEDULES_H

#include "Grid.h"

#include "nn/Codegen/Schedule/KernelReader.h"

namespace mlir::nn::device {

/// Runs any simplified nest, with neighbouring threads on neighbouring memory.
void scheduleLoops(Grid &grid, schedule::Nest nest);

/// Runs an elementwise nest that reads along one loop and writes along another.
/// Fails, having emitted nothing, on any other.
LogicalResult scheduleTranspose(Grid &grid, schedule::Nest nest);

/// Runs a nest that sums products of its two reads, tiled through shared memory
/// and registers. Fails, having launched nothing, if a tile would not pay.
LogicalResult scheduleContraction(Grid &grid, schedule::Nest nest);

/// Runs stages that pass whole rows to each other, with those in registers.
void scheduleRows(Grid &grid, const schedule::Rows &rows);

void scheduleScatter(Grid &grid, schedule::KernelReader &reader,
                     ScatterOpInterface op, bool useAtomics);

void scheduleCumsum(Grid &grid, const schedule::Lines &lines);

void scheduleMatrices(Grid &grid, const schedule::Matrices &matrices);

void scheduleSort(Grid &grid, const schedule::Lines &lines);

} // namespace mlir::nn::device

#endif // NN_LIB_CODEGEN_GPU_SCHEDULES_H
