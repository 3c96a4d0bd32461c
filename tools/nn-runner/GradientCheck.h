//===- GradientCheck.h - Derivatives against differences --------*- C++ -*-===//

#ifndef NN_TOOLS_NN_RUNNER_GRADIENTCHECK_H
#define NN_TOOLS_NN_RUNNER_GRADIENTCHECK_H

#include "RandomTensors.h"
#include "nn/Execution/Run/Call.h"
#include "nn/Runtime/Limits.h"
#include "llvm/Support/Error.h"

#include <optional>
#include <string>
#include <vector>

namespace mlir::nn {

struct GradientCheckOptions {
  static constexpr unsigned maxOrder = NN_MAX_DERIVATIVE_ORDER;

  unsigned order = 1;
  /// Without one, a comparison that fails is tried again at other steps: a
  /// small one avoids a kink, and a large one rounding. A wrong derivative
  /// agrees with none.
  std::optional<double> step;
  /// A derivative passes if it is within `absoluteTolerance +
  /// relativeTolerance * |difference|` of the central difference.
  double absoluteTolerance = 1e-7;
  double relativeTolerance = 1e-6;
  /// Compares every entry of the Jacobian, not its product with a cotangent.
  bool wholeJacobian = false;
  /// Also compares forward mode with reverse mode, at each order.
  bool forwardMode = false;
};

/// How the derivative with respect to one argument compared.
struct GradientReport {
  size_t argumentIndex = 0;
  double worstError = 0;
  /// Describes the worst comparison that failed. Empty if all passed.
  std::string mismatch;
};

/// Compares `vjp`, made by `addVjpFunction`, with the central differences of
/// `function`, in each float argument. All floats are f64. The first arguments
/// of `vjp` are those of `function`.
llvm::Expected<std::vector<GradientReport>>
checkVjp(Call &function, Call &vjp, const GradientCheckOptions &options,
         RandomTensors &random);

/// Compares `jvp`, made by `addJvpFunction`, with `vjp` of the same function
/// and point, along a random direction in each float argument. Overwrites the
/// tangents that `jvp` was prepared with.
llvm::Expected<std::vector<GradientReport>>
checkJvp(Call &jvp, Call &vjp, const GradientCheckOptions &options,
         RandomTensors &random);

} // namespace mlir::nn

#endif // NN_TOOLS_NN_RUNNER_GRADIENTCHECK_H
