//===- Differentiator.h - Derives a module ----------------------*- C++ -*-===//

#ifndef NN_LIB_AUTODIFF_DIFFERENTIATOR_H
#define NN_LIB_AUTODIFF_DIFFERENTIATOR_H

#include "Analysis/Activity.h"
#include "nn/Dialect/NN/Transforms/Simplify.h"
#include "nn/Interfaces/DerivativeRules.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/SymbolTable.h"

#include <map>
#include <optional>
#include <tuple>
#include <vector>

namespace mlir::nn {

enum class Mode { Forward, Reverse };

/// The arguments and results of a callee that take part in its derivative.
struct ActivityPattern {
  std::vector<unsigned> arguments;
  std::vector<unsigned> results;
};

/// The two halves of a function's derivative for one activity pattern.
struct SplitFunction {
  /// Returns the function's results, then residuals.
  func::FuncOp forward;
  /// Takes the needed arguments and results of `forward`, then the cotangents
  /// of the active results, then those so far of the sliced arguments. Returns
  /// the cotangents of the active arguments.
  func::FuncOp backward;
  SmallVector<unsigned> neededArguments;
  SmallVector<unsigned> neededResults;
  /// The active arguments that are only read at run-time positions. `backward`
  /// adds to their cotangents in place, so a call in a loop costs no more than
  /// the slices it reads.
  SmallVector<unsigned> slicedArguments;
  /// The active arguments whose cotangents have guards, which `backward`
  /// returns last.
  SmallVector<unsigned> guardedArguments;
};

/// A function with tangents, for one activity pattern.
struct TangentFunction {
  /// Takes the arguments, then the tangents of the active ones. Returns the
  /// results, then the tangents of those at `results`. The others are zero.
  func::FuncOp function;
  SmallVector<unsigned> results;
};

/// Inlines calls and leaves notes, wherever the best way to remove a
/// transformation under `root` depends on those around or inside it.
void planTransformations(Operation *root);

/// Removes differentiation ops and `nn.vmap`, and owns the functions derived on
/// the way.
class Differentiator final : public Sweeps {
public:
  explicit Differentiator(MLIRContext *context) : simplifier(context) {}

  /// Derives every differentiation op in `function` and in its callees.
  LogicalResult deriveAll(func::FuncOp function);

  /// Makes the body of `function` ready for a sweep, and finds what is active.
  FailureOr<Activity> prepareBody(Mode mode, func::FuncOp function,
                                  const ActivityPattern &pattern);
  Activity findActivity(ValueRange inputs, ValueRange outputs) {
    return {inputs, outputs, dependences};
  }

  /// The halves of the callee, made on first request. Null after an error.
  const SplitFunction *split(func::CallOp call, const ActivityPattern &pattern);

  /// The callee with tangents, made on first request. Null after an error.
  const TangentFunction *addTangents(func::CallOp call,
                                     const ActivityPattern &pattern);

  /// The most calls within branches that the residuals of a forward half have
  /// come up through.
  unsigned &getResidualDepth(func::FuncOp forward) {
    return residualDepths[forward];
  }

  /// Erases the derived functions that only lower orders called.
  void eraseUnusedFunctions(Operation *root);

  FailureOr<Derived> vjp(ImplicitLocOpBuilder &builder, ArrayRef<Value> inputs,
                         ArrayRef<Value> cotangents,
                         Function function) override {
    return derive(Mode::Reverse, builder, inputs, cotangents, function);
  }
  FailureOr<Derived> jvp(ImplicitLocOpBuilder &builder, ArrayRef<Value> inputs,
                         ArrayRef<Value> tangents, Function function) override {
    return derive(Mode::Forward, builder, inputs, tangents, function);
  }

private:
  template <typename T>
  using PerPattern = std::map<
      std::tuple<Operation *, std::vector<unsigned>, std::vector<unsigned>>, T>;

  /// The transformations under `root` that hold no others.
  static SmallVector<Operation *> findInnermost(Operation *root);

  /// Expands the active composites that have no rule. Says if there were any.
  bool expandComposites(Mode mode, Block &block, ValueRange inputs,
                        function_ref<SmallVector<Value>()> getOutputs);

  /// Finds what is active. Fails at a type that has no derivative.
  FailureOr<Activity> prepare(Mode mode, Block &block, ValueRange inputs,
                              function_ref<SmallVector<Value>()> getOutputs);

  /// Takes tangents of the arguments of `body` to those of the values it
  /// yields, or cotangents the other way. A null or missing one is zero.
  FailureOr<SmallVector<Value>> sweep(Mode mode, Block &body,
                                      ArrayRef<Value> seeds);
  LogicalResult derive(Operation *op);
  FailureOr<Derived> derive(Mode mode, ImplicitLocOpBuilder &builder,
                            ArrayRef<Value> inputs, ArrayRef<Value> seeds,
                            Function function);

  /// Calls `create` if the callee can be differentiated and `known` lacks it.
  template <typename T>
  const T *deriveCallee(func::CallOp call, const ActivityPattern &pattern,
                        PerPattern<T> &known,
                        std::optional<T> (Differentiator::*create)(
                            func::FuncOp, const ActivityPattern &));
  func::FuncOp declare(func::FuncOp callee, StringRef suffix, Operation *after);
  /// Gives `copy` the body of `callee`, ready for a sweep.
  FailureOr<Activity> copyBody(Mode mode, func::FuncOp callee,
                               func::FuncOp copy,
                               const ActivityPattern &pattern);
  std::optional<TangentFunction>
  createTangentFunction(func::FuncOp callee, const ActivityPattern &pattern);
  std::optional<SplitFunction> createHalves(func::FuncOp callee,
                                            const ActivityPattern &pattern);
  /// An inner derivative may leave a custom rule unused, so its captures
  /// are checked for the outer ones first.
  LogicalResult checkOuterCaptures(func::FuncOp function);
  func::FuncOp getCallee(func::CallOp call);
  bool isOnlySliced(Value tensor);

  Simplifier simplifier;
  CalleeDependences dependences;
  SymbolTableCollection symbols;
  DenseSet<Operation *> visited;
  /// The callees whose derivatives are being made.
  DenseSet<Operation *> beingDerived;
  SmallVector<Operation *> derivedFunctions;
  DenseMap<Operation *, unsigned> residualDepths;
  PerPattern<SplitFunction> splits;
  PerPattern<TangentFunction> tangentFunctions;
};

} // namespace mlir::nn

#endif // NN_LIB_AUTODIFF_DIFFERENTIATOR_H
