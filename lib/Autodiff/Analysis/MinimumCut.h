//===- MinimumCut.h - Cheapest separating vertices --------------*- C++ -*-===//

#ifndef NN_LIB_AUTODIFF_ANALYSIS_MINIMUMCUT_H
#define NN_LIB_AUTODIFF_ANALYSIS_MINIMUMCUT_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/SmallVector.h"

#include <utility>

namespace mlir::nn {

/// A directed graph whose vertices, numbered from 0, have costs.
struct VertexCutProblem {
  SmallVector<double> costs;
  SmallVector<std::pair<unsigned, unsigned>> edges;
  SmallVector<unsigned> sources;
  SmallVector<unsigned> sinks;
};

/// The cheapest set of vertices that meets every path from a source to a sink,
/// ends included. Of equally cheap sets, the one nearest the sources.
SmallVector<unsigned> findMinimumCut(const VertexCutProblem &problem);

} // namespace mlir::nn

#endif // NN_LIB_AUTODIFF_ANALYSIS_MINIMUMCUT_H
