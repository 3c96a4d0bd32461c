//===- NNInterfaces.td - What families of ops share --------*- tablegen -*-===//

#ifndef NN_DIALECT_NN_IR_NNINTERFACES_TD
#define NN_DIALECT_NN_IR_NNINTERFACES_TD

include "mlir/IR/Interfaces.td"

def NN_ShapeRuleOpInterface : OpInterface<"ShapeRuleOpInterface"> {
  let cppNamespace = "::mlir::nn";
  let description = [{
    An op that states its constraints and its result types once, for the
    builder, the verifier, shape reification and the run-time checks.
  }];
  let methods = [
    InterfaceMethod<[{
        Records the op's conditions on extents, and its results, in `rule`.
        Fails if a rank, element type or attribute is wrong.
      }],
      "::llvm::LogicalResult", "describeShapes",
      (ins "::mlir::nn::ShapeRule &":$rule)>
  ];
}

def NN_ConvOpInterface : OpInterface<"ConvOpInterface"> {
  let cppNamespace = "::mlir::nn";
  let description = [{
    A convolution or one of its two adjoints. All three describe the forward
    convolution, so a geometry passes unchanged from one to another.
  }];
  let methods = [
    InterfaceMethod<"Returns the clauses, with every default filled in.",
      "::mlir::nn::ConvGeometry", "getGeometry">
  ];
}

def NN_PoolOpInterface : OpInterface<"PoolOpInterface"> {
  let cppNamespace = "::mlir::nn";
  let description = [{
    A pool or an op in its derivative. All describe the forward pool.
  }];
  let methods = [
    InterfaceMethod<"Returns the windows, with every default filled in.",
      "::mlir::nn::PoolGeometryAttr", "getGeometry">,
    InterfaceMethod<"Returns where the channels are.",
      "::mlir::nn::Layout", "getLayout">
  ];
}

def NN_ScatterOpInterface : OpInterface<"ScatterOpInterface"> {
  let cppNamespace = "::mlir::nn";
  let description = [{
    An op that combines updates at given indices. The updates are its first
    operand, and the indices its second.
  }];
  let methods = [
    InterfaceMethod<"Returns the updates.",
      "::mlir::TypedValue<::mlir::RankedTensorType>", "getUpdates">,
    InterfaceMethod<"Returns the indices.",
      "::mlir::TypedValue<::mlir::RankedTensorType>", "getIndices">,
    InterfaceMethod<"Returns the dynamic extents of the result.",
      "::mlir::OperandRange", "getSizes">,
    InterfaceMethod<"Returns the indexed axis, counted from the front.",
      "int64_t", "getNormalizedAxis">,
    InterfaceMethod<"Returns how many leading axes have their own indices.",
      "int64_t", "getBatchDims">
  ];
  let extraClassDeclaration = [{
    ::mlir::RankedTensorType getType() {
      return ::llvm::cast<::mlir::RankedTensorType>(
          (*this)->getResult(0).getType());
    }
  }];
}

#endif // NN_DIALECT_NN_IR_NNINTERFACES_TD
