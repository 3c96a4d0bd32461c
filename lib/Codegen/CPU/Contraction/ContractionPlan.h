//===- ContractionPlan.h - Chooses a contraction's tile ---------*- C++ -*-===//
//
// The inner loop keeps a tile of sums in registers. Each step loads a few
// vectors of one operand (the columns), broadcasts a few elements of the other
// (the rows), and adds every product. Which operand and loops take which part,
// the tile's shape, and what to pack are all picked by estimated cycles.
//
// Where there are too few columns to fill a vector, as in the gradient of an
// RGB image, vectors may lie along the sum instead: the tile is of dot
// products.
//
//===----------------------------------------------------------------------===//

#ifndef NN_LIB_CODEGEN_CPU_CONTRACTION_CONTRACTIONPLAN_H
#define NN_LIB_CODEGEN_CPU_CONTRACTION_CONTRACTIONPLAN_H

#include "nn/Codegen/Schedule/Nest.h"

namespace mlir::nn::cpu {

/// The longest sum that one register takes whole.
inline constexpr int64_t kMaxDirectSteps = 2048;
/// The most steps of a long sum between two additions to its partial result.
inline constexpr double kBlockSteps = 256;

/// One side of the tile.
struct TileSide {
  /// The parallel loop that the side runs along; only its operand moves there.
  unsigned loop = 0;
  int64_t size = 1;
  /// Whether to copy the operand first, into the order in which it is read.
  bool isPacked = false;
};

/// A window that slides along the rows, so that one element serves a row for
/// each of its taps. `loop` is cut into `count` runs, which are summed
/// together.
struct Taps {
  unsigned loop = 0;
  int64_t count = 1;
  /// How many rows further on each tap reads: 1 or -1.
  int64_t shift = 1;
};

struct ContractionPlan {
  TileSide rows, columns;
  Taps taps = {};
  bool usesDotProducts = false;
  /// Whether a long sum copies each block of a panel of columns to the stack.
  bool stagesColumns = false;
  /// Whether each task packs its own blocks. See BlockedProduct.h.
  bool isBlocked = false;
  /// The steps that a tile takes before it is finished.
  double steps = 0;
  double cyclesPerTile = 0;
  double cycles = 0;
};

/// Plans a nest whose first read gives the rows and whose second the columns.
/// A tile sums `blockSteps` products before it is finished. Without that it
/// sums them all.
std::optional<ContractionPlan> planContraction(const schedule::Emitter &emitter,
                                               const schedule::Nest &nest,
                                               std::optional<double> blockSteps,
                                               bool isBlocked = false);

} // namespace mlir::nn::cpu

#endif // NN_LIB_CODEGEN_CPU_CONTRACTION_CONTRACTIONPLAN_H
