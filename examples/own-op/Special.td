//===- Special.td - A dialect of special functions ---------*- tablegen -*-===//

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "nn/Interfaces/BatchingRule.td"
include "nn/Interfaces/CompositeOpInterface.td"
include "nn/Interfaces/DerivativeRules.td"

def Special_Dialect : Dialect {
  let name = "special";
  let cppNamespace = "::special";
  // The rule and the expansion build its ops, and those of what it loads.
  let dependentDialects = ["::mlir::nn::NNDialect"];
}

def Special_LambertWOp : Op<Special_Dialect, "lambert_w", [
    Pure, Elementwise, SameOperandsAndResultType,
    DeclareOpInterfaceMethods<CompositeOpInterface>,
    DeclareOpInterfaceMethods<ElementwiseRuleOpInterface>]> {
  let summary = "The w with w * exp(w) = x, for x from 0 to 100";
  let arguments = (ins RankedTensorOf<[F32, F64]>:$x);
  let results = (outs RankedTensorOf<[F32, F64]>:$w);
  let assemblyFormat = "$x attr-dict `:` type($x)";
}

def Special_LogSumExpOp : Op<Special_Dialect, "log_sum_exp", [
    Pure, DeclareOpInterfaceMethods<BatchingRuleOpInterface>,
    DeclareOpInterfaceMethods<CompositeOpInterface>]> {
  let summary = "The logarithm of the sum of exponentials along the last axis";
  let arguments = (ins RankedTensorOf<[F32, F64]>:$x);
  let results = (outs RankedTensorOf<[F32, F64]>:$y);
  let assemblyFormat = "$x attr-dict `:` type($x) `->` type($y)";
}
