//===- Expansion.h - Makes a function an op's expansion ---------*- C++ -*-===//

#ifndef NN_LIB_DIALECT_NN_EXPANSIONS_EXPANSION_H
#define NN_LIB_DIALECT_NN_EXPANSIONS_EXPANSION_H

#include "nn/Dialect/Expr.h"
#include "nn/Interfaces/CompositeOpInterface.h"

#include "llvm/ADT/STLExtras.h"

namespace mlir::nn {

/// One value for each result of an op. It may have a wider element than the
/// result, and differ in which extents are static.
using Results = SmallVector<Expr>;

/// Converts `results` to the very types of `op`'s.
SmallVector<Value> conformTo(Operation *op, ArrayRef<Expr> results);

/// The extents of a result of `op`, from its operands.
Shape resultShape(ImplicitLocOpBuilder &builder, Operation *op,
                  unsigned result = 0);

/// An `scf.for` over [0, count) that carries `state`. `builder` inserts into
/// the loop while `step` runs.
Results repeat(ImplicitLocOpBuilder &builder, OpFoldResult count,
               ArrayRef<Expr> state,
               function_ref<Results(Value, ArrayRef<Expr>)> step);

template <typename OpT, auto Expand, auto IsComposite>
struct Expansion
    : CompositeOpInterface::ExternalModel<Expansion<OpT, Expand, IsComposite>,
                                          OpT> {
  bool needsExpansion(Operation *op) const {
    return IsComposite(cast<OpT>(op));
  }
  SmallVector<Value> expand(Operation *op,
                            ImplicitLocOpBuilder &builder) const {
    return conformTo(op, Expand(builder, cast<OpT>(op)));
  }
};

inline bool always(Operation * /*op*/) { return true; }

/// Defines an op by `Results Expand(ImplicitLocOpBuilder &, OpT)`.
template <auto Expand, auto IsComposite = always>
void attachExpansion(MLIRContext &context) {
  using OpT =
      typename llvm::function_traits<decltype(Expand)>::template arg_t<1>;
  OpT::template attachInterface<Expansion<OpT, Expand, IsComposite>>(context);
}

/// What `nn.random_uniform` gives at these positions, in row-major order.
Expr uniformAt(Expr seed, Expr counter, Expr positions, FloatType type);

void attachAttentionExpansions(MLIRContext &context);
void attachBroadcastingExpansions(MLIRContext &context);
void attachMatrixExpansions(MLIRContext &context);
void attachNormalizationExpansions(MLIRContext &context);
void attachOptimizerExpansions(MLIRContext &context);
void attachRandomExpansions(MLIRContext &context);
void attachRecurrentExpansions(MLIRContext &context);
void attachSamplingExpansions(MLIRContext &context);
void attachSoftmaxExpansions(MLIRContext &context);
void attachSortingExpansions(MLIRContext &context);

} // namespace mlir::nn

#endif // NN_LIB_DIALECT_NN_EXPANSIONS_EXPANSION_H
