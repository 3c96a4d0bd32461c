//===- BatchingRule.td - How ops batch ---------------------*- tablegen -*-===//

#ifndef NN_INTERFACES_BATCHINGRULE_TD
#define NN_INTERFACES_BATCHINGRULE_TD

include "mlir/IR/Interfaces.td"

def BatchingRuleOpInterface : OpInterface<"BatchingRuleOpInterface"> {
  let cppNamespace = "::mlir::nn";
  let description = [{
    An op that can compute all the lanes of an `nn.vmap` at once. Elementwise
    ops and composites need no rule, and any other op without one runs in a loop
    over the lanes.
  }];

  let methods = [
    InterfaceMethod<[{
        Builds the op for all lanes, and sets each of its results in `batch`.
        Something that the op reads differs by lane, but its results' extents do
        not. Fails, without a diagnostic, if this instance has no batched form.
      }],
      "::llvm::LogicalResult", "batch",
      (ins "::mlir::ImplicitLocOpBuilder &":$builder,
           "::mlir::nn::Batch &":$batch)>,
  ];
}

#endif // NN_INTERFACES_BATCHINGRULE_TD
