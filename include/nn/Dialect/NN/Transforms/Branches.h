//===- Branches.h - Rewrites of scf.if --------------------------*- C++ -*-===//

#ifndef NN_DIALECT_NN_TRANSFORMS_BRANCHES_H
#define NN_DIALECT_NN_TRANSFORMS_BRANCHES_H

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/PatternMatch.h"

#include <string>
#include <vector>

namespace mlir::nn {

/// Replaces `branch` with one whose sides also yield these values, and returns
/// the new results.
ResultRange appendResults(RewriterBase &rewriter, scf::IfOp &branch,
                          ValueRange thenValues, ValueRange elseValues);

/// Builds, at the end of the other side, something of the type of a value.
using StandIn = function_ref<Value(ImplicitLocOpBuilder &, Value)>;

/// Has `branch` also give `values`, each of which is defined in one of its
/// sides, and maps them to its results. A result holds its value only if that
/// side ran, so the two sides share results wherever their types allow.
IRMapping exportValues(RewriterBase &rewriter, scf::IfOp &branch,
                       ArrayRef<Value> values, StandIn createStandIn);

/// Upstream turns a choice between two given values into `arith.select`, which
/// is wrong for tensors whose dynamic extents differ. This names that pattern.
std::vector<std::string> getUnsafeBranchPatterns();

/// A safe form of that pattern, and one that turns `scf.index_switch` into
/// `scf.if`.
void populateBranchPatterns(RewritePatternSet &patterns);

} // namespace mlir::nn

#endif // NN_DIALECT_NN_TRANSFORMS_BRANCHES_H
