//===- CheckedProgram.h - IR for a gradient check ---------------*- C++ -*-===//

#ifndef NN_TOOLS_NN_RUNNER_CHECKEDPROGRAM_H
#define NN_TOOLS_NN_RUNNER_CHECKEDPROGRAM_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::nn {

/// Turns every float of `module` into an f64, in which central differences are
/// accurate. Fails with a diagnostic if the program relies on a float's width.
LogicalResult promoteToF64(ModuleOp module);

/// Adds the `nn.vjp` of `function`, which has a float argument and a float
/// result. It takes the arguments and then a cotangent for each float result,
/// and returns a cotangent for each float argument.
func::FuncOp addVjpFunction(func::FuncOp function, SymbolTable &symbols);

/// Adds the `nn.jvp` of such a function. It takes the arguments and then a
/// tangent for each float argument, and returns one for each float result.
func::FuncOp addJvpFunction(func::FuncOp function, SymbolTable &symbols);

} // namespace mlir::nn

#endif // NN_TOOLS_NN_RUNNER_CHECKEDPROGRAM_H
