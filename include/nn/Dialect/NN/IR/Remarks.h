//===- Remarks.h - Says why the compiler chose as it did --------*- C++ -*-===//
//
// These are MLIR's optimization remarks, with a category for each kind of
// decision. They cost nothing unless `--nn-remarks` or a tool enables them.
//
//===----------------------------------------------------------------------===//

#ifndef NN_DIALECT_NN_IR_REMARKS_H
#define NN_DIALECT_NN_IR_REMARKS_H

#include "mlir/IR/Location.h"
#include "llvm/Support/FormatVariadic.h"

#include <cstdint>
#include <string>

namespace mlir::nn {

enum class Decision : uint8_t {
  Batching,
  Derivative,
  Fusion,
  NoFusion,
  Layout,
  Library,
  Recomputation,
  Schedule
};

/// Reports each remark as a diagnostic at its source line.
void enableRemarks(MLIRContext &context);

inline bool wantsRemarks(Location loc) {
  return loc.getContext()->getRemarkEngine();
}

void emitDecision(Decision decision, Location loc, StringRef text);

/// The user's op that a location stands for. It formats as "nn.relu", or "the
/// derivative of nn.relu".
struct Origin {
  Location loc;
};
raw_ostream &operator<<(raw_ostream &os, Origin origin);

/// Remarks that the op at `loc` is as `predicate` says, which is a format for
/// `values`: `explain(Decision::Fusion, loc, "is fused into {0}",
/// Origin{user})`.
template <typename... Ts>
void explain(Decision decision, Location loc, const char *predicate,
             const Ts &...values) {
  if (wantsRemarks(loc))
    emitDecision(decision, loc,
                 llvm::formatv("{0} {1}", Origin{loc},
                               llvm::formatv(predicate, values...))
                     .str());
}

} // namespace mlir::nn

#endif // NN_DIALECT_NN_IR_REMARKS_H
