//===- WinogradPlan.h - Convolutions with fewer products --------*- C++ -*-===//
//
// Along one axis, m outputs of a filter with r taps take m * r products. Seen
// as a product of polynomials they take one at each of n = m + r - 1 points:
//
//   y = A' ((G w) * (B x))     and, for the filter's gradient,
//   w = G' ((A y) * (B x))
//
// The sum over channels moves inside the transforms, where it is one matrix
// product for each point, so they are cheap beside it (Lavin and Gray, 2016).
//
//===----------------------------------------------------------------------===//

#ifndef NN_LIB_CODEGEN_CPU_WINOGRAD_WINOGRADPLAN_H
#define NN_LIB_CODEGEN_CPU_WINOGRAD_WINOGRADPLAN_H

#include "nn/Codegen/Schedule/Nest.h"

#include <array>

namespace mlir::nn::cpu {

/// Two loops that take equal steps through the image.
struct WinogradAxis {
  unsigned pixelLoop = 0, tapLoop = 0;
  /// m and r.
  int64_t pixels = 0, taps = 0;
  int64_t tiles = 0;

  int64_t points() const { return pixels + taps - 1; }
};

/// The nest's first read is the image. All its extents and strides are static.
struct WinogradPlan {
  schedule::Nest nest;
  /// If not, the second read is the filter, and the taps are summed.
  bool isFilterGradient = false;
  std::array<WinogradAxis, 2> axes = {};
  /// The image is contiguous along the first, and does not move along the
  /// second.
  unsigned channelLoop = 0, featureLoop = 0;
  /// The other loops of the pixels' kind, and of the taps' kind.
  SmallVector<unsigned> batchLoops = {}, depthLoops = {};

  /// Tiles of pixels run in `blocks` groups of `blockTiles`.
  int64_t tiles = 0, blocks = 0, blockTiles = 0;
  /// Whether one task takes a block through every step, within its cache.
  bool isFused = false;
  int64_t fusedTasks = 0;
  double cycles = 0;

  int64_t points() const { return axes[0].points() * axes[1].points(); }
  int64_t extent(unsigned loop) const {
    return nest.loops[loop].typicalExtent();
  }
  int64_t countOf(ArrayRef<unsigned> loops) const {
    return static_cast<int64_t>(nest.typicalPoints(loops));
  }
  /// Each fused task sums a filter gradient of its own.
  int64_t filterCopies() const {
    return isFused && isFilterGradient ? fusedTasks : 1;
  }
  /// The rows of the filter as a matrix.
  int64_t depth() const { return countOf(depthLoops) * extent(channelLoop); }
};

/// Plans a contraction whose loops have not been joined, if it has two windows
/// and whole vectors of channels and features.
std::optional<WinogradPlan> planWinograd(const schedule::Emitter &emitter,
                                         const schedule::Nest &nest);

void emitWinograd(schedule::Emitter &emitter, WinogradPlan plan);

} // namespace mlir::nn::cpu

#endif // NN_LIB_CODEGEN_CPU_WINOGRAD_WINOGRADPLAN_H
