//===- CheckOps.td - Run-time checks -----------------------*- tablegen -*-===//

#ifndef NN_DIALECT_NN_IR_CHECKOPS_TD
#define NN_DIALECT_NN_IR_CHECKOPS_TD

include "nn/Dialect/NN/IR/NNAttributes.td"

def NN_AssertOp : NN_Op<"assert", [MemoryEffects<[MemWrite]>]> {
  let summary = "Internal: fails the call unless a condition holds";
  let description = [{
    If `condition` is false the call ends with an error that gives this op's
    location and `message`, where `{N}` stands for `values[N]`. Unlike
    `cf.assert`, it never aborts the process.

    ```mlir
    func.func @assert(%rows: index, %labels: index) {
      %same = arith.cmpi eq, %rows, %labels : index
      nn.assert %same, "{0} rows have {1} labels"(%rows, %labels)
      return
    }
    ```
  }];
  let arguments = (ins I1:$condition, Variadic<Index>:$values, StrAttr:$message);
  let assemblyFormat = "$condition `,` $message (`(` $values^ `)`)? attr-dict";
  let hasCanonicalizeMethod = 1;
  let hasVerifier = 1;
}

def NN_CheckRangeOp : NN_ShapedOp<"check_range", [
    MemoryEffects<[MemWrite]>, AllTypesMatch<["indices", "result"]>]> {
  let summary = "Internal: fails the call unless all indices are in range";
  let description = [{
    Gives back `indices`, each of which must lie in `[0, limit)` or equal
    `ignore`. An op that reads the result cannot move above the check.
    In `message`, `{0}` is the offending value, `{1}` is `limit` and `{2}` is
    `limit - 1`.

    ```mlir
    func.func @check_range(%labels: tensor<8xi64>, %classes: index) -> tensor<8xi64> {
      %safe = nn.check_range %labels, %classes, "label {0} is not below {1}" ignore = -1 : tensor<8xi64>
      return %safe : tensor<8xi64>
    }
    ```
  }];
  let arguments = (ins NN_IndexTensor:$indices, Index:$limit, StrAttr:$message,
                       OptionalAttr<NN_IntAttr>:$ignore);
  let results = (outs NN_IndexTensor:$result);
  let assemblyFormat = [{
    $indices `,` $limit `,` $message (`ignore` `=` $ignore^)? attr-dict
    `:` type($result)
  }];
  let hasFolder = 1;
}

def NN_PrintOp : NN_Op<"print", [MemoryEffects<[MemWrite]>]> {
  let summary = "Internal: writes text and a number to standard output";
  let description = [{
    What `vector.print` and the calls of MLIR's runner utilities become. An `i64`
    is printed as signed, an `index` as unsigned, and an `f64` with six digits.

    ```mlir
    func.func @print(%loss: f64) {
      nn.print "loss: ", %loss : f64
      nn.print "\n"
      return
    }
    ```
  }];
  let arguments = (ins StrAttr:$text, Optional<AnyTypeOf<[I64, Index, F64]>>:$value);
  let assemblyFormat = "$text (`,` $value^ `:` type($value))? attr-dict";
}

#endif // NN_DIALECT_NN_IR_CHECKOPS_TD
