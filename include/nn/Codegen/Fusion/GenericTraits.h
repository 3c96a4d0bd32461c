//===- GenericTraits.h - What kind of work a generic does -------*- C++ -*-===//
//
// Fusion and the schedules decide by these properties of indexing maps and
// bodies, never by the op that a generic came from.
//
//===----------------------------------------------------------------------===//

#ifndef NN_CODEGEN_FUSION_GENERICTRAITS_H
#define NN_CODEGEN_FUSION_GENERICTRAITS_H

#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::nn {

/// On an op that is in the same kernel as the op before it.
inline constexpr StringLiteral kJoined = "nn_kernel.joined";
/// On each generic of a row kernel: the map to its loops from the kernel's, and
/// how many of those number the rows. The rest are the columns.
inline constexpr StringLiteral kRowLoops = "nn_kernel.loops";
inline constexpr StringLiteral kRowRank = "nn_kernel.row_rank";
/// On a scatter whose kernel may compute the operands. With the second, it has
/// sorted keys for indices: each is an index times their count, plus its place.
/// With the third, for a CPU, each is an index times 2^32, plus its place.
inline constexpr StringLiteral kFusesOperands = "nn_kernel.fuses_operands";
inline constexpr StringLiteral kSorted = "nn_kernel.sorted";
inline constexpr StringLiteral kSegmented = "nn_kernel.segmented";

/// Whether `op` is in one kernel with the op before or after it, by `kJoined`.
bool isJoined(Operation *op);

/// Whether each result of `map` is zero or a loop that no other result names.
bool isPlain(AffineMap map);

/// Whether `map` is plain and names every loop, so that each point of the loop
/// nest has an element of its own.
bool isOneToOne(AffineMap map);

/// The extent of each loop: static if any operand shows it to be.
SmallVector<int64_t> staticExtents(linalg::GenericOp op);

/// The last operand, and its axis, that is indexed by `loop` alone. Upstream's
/// search skips every map that also holds a constant or a sum.
std::pair<Value, unsigned> extentSource(linalg::GenericOp op, unsigned loop);

/// Whether the generic's points might write one element twice, or leave some
/// unwritten. Such an op runs as written, in order, on its own outputs.
bool isIrregular(linalg::GenericOp op);

/// Whether each point of the generic computes elements of its own.
bool isElementwise(linalg::GenericOp op);

/// Whether `output` is folded over reduction loops, not written at each point.
bool isAccumulated(linalg::GenericOp op, OpOperand &output);

/// If the body updates `output` as `combine(output, x)` with an associative
/// and commutative op, returns that op.
Operation *combinerOf(linalg::GenericOp op, OpOperand &output);

/// The `x` above.
Value contributionOf(linalg::GenericOp op, OpOperand &output);

/// Whether every accumulated output has a combiner.
bool isAssociative(linalg::GenericOp op);

/// Whether the generic sums products of two operands, and has loops along which
/// each is reused: a matrix product, or a convolution in any direction. Its
/// factors may be extended, until `nn-widen-contractions` has run.
bool isContraction(linalg::GenericOp op);

/// If a contraction's factors are bf16 and its sum is f32, the loops of the sum
/// that have an axis of each factor to themselves.
SmallVector<unsigned> loopsOfPairs(linalg::GenericOp contraction);

/// If `epilogue` can run on each of `reduction`'s totals as it is finished,
/// returns the map from the reduction's loops to the epilogue's.
AffineMap epilogueLoops(linalg::GenericOp reduction,
                        linalg::GenericOp epilogue);

/// Whether the body of `op` extracts elements from a result of `producer`.
bool gathersFrom(linalg::GenericOp op, Operation *producer);

/// The number of scalar ops in the body.
int64_t bodySize(linalg::GenericOp op);

/// Whether a scalar op takes many cycles, as a division or a gather does.
bool isSlow(Operation &op);

/// Scalar ops that hide behind the memory traffic of one stored value.
inline constexpr int64_t kMaxRecomputedOps = 12;

/// Whether the body has no more than that, and none that is slow.
bool isCheapToRecompute(linalg::GenericOp op);

} // namespace mlir::nn

#endif // NN_CODEGEN_FUSION_GENERICTRAITS_H
