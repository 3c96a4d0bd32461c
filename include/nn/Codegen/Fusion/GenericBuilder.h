//===- GenericBuilder.h - Builds one generic out of several -----*- C++ -*-===//
//
// Take `sum(exp(transpose(x)))`. Starting from the sum's loops (i, j), `absorb`
// copies its body, which asks for the operand at (i, j). The caller's policy
// says that `exp` is to be inlined, so its body is copied and asks for the
// transpose at (i, j), which asks for `x` at (j, i): the one operand of the new
// op. Each (value, position) is computed once, so diamonds do not grow.
//
//===----------------------------------------------------------------------===//

#ifndef NN_CODEGEN_FUSION_GENERICBUILDER_H
#define NN_CODEGEN_FUSION_GENERICBUILDER_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/Builders.h"

#include <functional>

namespace mlir::nn {

class GenericBuilder {
public:
  /// Says whether to compute an elementwise producer in place of reading it.
  using InlinePolicy = std::function<bool(linalg::GenericOp producer)>;

  /// The new op has the loops of `model`, less those of extent 1, and goes at
  /// `builder`'s insertion point.
  GenericBuilder(OpBuilder &builder, linalg::GenericOp model,
                 InlinePolicy shouldInline);

  /// From the new op's loops to the model's.
  AffineMap modelLoops() const { return toModel; }

  /// Makes the new op compute the results of `op`, whose loops are `loops` of
  /// the new ones. Later reads of those results take the computed value.
  void absorb(linalg::GenericOp op, AffineMap loops);

  /// Creates the op, and replaces and erases those that it absorbed.
  linalg::GenericOp finish();

private:
  struct Output {
    OpResult replaced;
    Value init;
    AffineMap map;
    BlockArgument current;
    Value yielded;
  };

  Value read(Value tensor, AffineMap map);
  Value resolve(Value tensor, AffineMap map);
  Value readOperand(linalg::GenericOp op, OpOperand &operand, AffineMap loops);
  Value addInput(Value tensor, AffineMap map);
  SmallVector<Value> copyBody(linalg::GenericOp op, AffineMap loops,
                              ValueRange currents);
  OpFoldResult extent(unsigned loop);
  void dropUnneeded();
  void addShapeOperand();

  OpBuilder &builder;
  linalg::GenericOp model;
  InlinePolicy shouldInline;
  AffineMap toModel;
  SmallVector<unsigned> keptLoops;

  Region region;
  OpBuilder body;
  SmallVector<Value> inputs;
  SmallVector<AffineMap> inputMaps;
  SmallVector<Output> outputs;
  SmallVector<linalg::GenericOp> absorbed;
  DenseMap<std::pair<Value, AffineMap>, Value> known;
};

/// A `tensor.empty` of the type and extents of `tensor`.
Value emptyLike(OpBuilder &b, Location loc, Value tensor);

/// A generic that gives `empty`'s shape filled with `source`: a scalar, or a
/// tensor of that shape.
linalg::GenericOp createCopy(OpBuilder &b, Location loc, Value source,
                             Value empty);

/// Erases the ops under `root` that have neither uses nor effects.
void eraseDeadOps(Operation *root);

} // namespace mlir::nn

#endif // NN_CODEGEN_FUSION_GENERICBUILDER_H
