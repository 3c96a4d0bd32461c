//===- MatrixSchedule.cpp - Factors and solves small matrices -------------===//
//
// A thread takes a matrix. The threads' working memory is interleaved, so that
// the accesses of a warp coalesce.
//
//===----------------------------------------------------------------------===//

#include "Schedules.h"

#include "nn/Codegen/Schedule/Factorizations.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::schedule;

void device::scheduleMatrices(Grid &grid, const Matrices &matrices) {
  MatrixItems items(matrices);
  Type element = matrices.matrix.element;
  Index count = items.count();
  Value scratch = grid.emitter.scratch(element, count * items.workspace());
  grid.launchThreads(count, [&](Index item) {
    items.emit(grid.emitter, item, 1, {scratch, element, item, {}}, count);
  });
}
