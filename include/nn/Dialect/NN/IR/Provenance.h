//===- Provenance.h - Which of the user's ops an op stands for --*- C++ -*-===//
//
// Passes hand locations on to what they create, so the history is kept there.
// The second derivative of a logarithm has the location
//
//   "derivative"("derivative"("math.log"("model.mlir":3:8)))
//
//===----------------------------------------------------------------------===//

#ifndef NN_DIALECT_NN_IR_PROVENANCE_H
#define NN_DIALECT_NN_IR_PROVENANCE_H

#include "mlir/IR/Location.h"
#include "mlir/IR/Operation.h"

namespace mlir::nn {

/// The location for the ops that differentiate an op at `primal`.
Location derivedLocation(Location primal);

/// The location of `op`, with its name.
Location namedLocation(Operation *op);

struct Provenance {
  explicit Provenance(Location loc);

  /// Null if the op has no place in a file.
  FileLineColLoc source;
  /// Empty unless `nn-name-locations` has run.
  StringRef opName;
  /// How many times the user's op was differentiated.
  unsigned order = 0;
  /// The calls that were inlined, innermost first.
  SmallVector<FileLineColLoc> callers;

private:
  void read(Location loc);
};

} // namespace mlir::nn

#endif // NN_DIALECT_NN_IR_PROVENANCE_H
