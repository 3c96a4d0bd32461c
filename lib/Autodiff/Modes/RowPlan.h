//===- RowPlan.h - A reverse derivative by forward sweeps -------*- C++ -*-===//
//
// Where each row of the results depends on one row of the inputs, a forward
// sweep along one column gives that column of every row's Jacobian. So a few
// sweeps give the whole gradient:
//
//   gradient[row, j] = sum over the rest of cotangent[row] * tangent_j[row]
//
// The body may end in linear ops that do mix rows, such as the sum that makes a
// loss. Those are swept in reverse, as far back as the *frontier*.
//
//===----------------------------------------------------------------------===//

#ifndef NN_LIB_AUTODIFF_MODES_ROWPLAN_H
#define NN_LIB_AUTODIFF_MODES_ROWPLAN_H

#include "Analysis/Activity.h"
#include "Rows.h"

#include "llvm/ADT/MapVector.h"

namespace mlir::nn {

class Differentiator;

class RowPlan {
public:
  /// A plan for `op`, if it is a reverse-mode op that is cheaper this way and
  /// gets the same values, NaN and infinity included.
  static std::optional<RowPlan> find(Differentiator &differentiator,
                                     Operation *op, ValueRange outputs);

  /// Builds a cotangent for each argument of the body. A null one is zero.
  FailureOr<SmallVector<Value>> sweep(Differentiator &differentiator,
                                      ArrayRef<Value> seeds);

private:
  struct Crossing {
    RowAxes rows;
    /// Where the value leaves the ops that keep rows apart.
    SmallVector<OpOperand *> uses;
  };

  RowPlan(Block &body, int64_t rowRank) : body(&body), rowRank(rowRank) {}
  bool findFrontier(const Activity &activity, bool hasSeveralInputs);
  FailureOr<SmallVector<Value>> sweepTail(Differentiator &differentiator,
                                          ArrayRef<Value> seeds);

  Block *body;
  /// How many leading axes of each input number the rows.
  int64_t rowRank;
  llvm::MapVector<Value, Crossing> frontier;
};

} // namespace mlir::nn

#endif // NN_LIB_AUTODIFF_MODES_ROWPLAN_H
