//===- MatrixOps.td - Batches of small matrices ------------*- tablegen -*-===//

#ifndef NN_DIALECT_NN_IR_MATRIXOPS_TD
#define NN_DIALECT_NN_IR_MATRIXOPS_TD

include "nn/Dialect/NN/IR/NNAttributes.td"

// The matrices are on the last two axes. Any before those are a batch.
class NN_MatrixOp<string mnemonic> : NN_TensorOp<mnemonic> {
  let arguments = (ins NN_WideFloatTensor:$matrix);
  let results = (outs NN_WideFloatTensor:$result);
  let assemblyFormat = NN_Format<"$matrix">.value;
}

def NN_SolveOp : NN_MatrixOp<"solve"> {
  let summary = "Solves linear systems";
  let description = [{
    The `x` with `matrix x = rhs`, by elimination with partial pivoting. The
    identity as `rhs` gives the inverse. A singular matrix gives infinities or
    NaNs; `nn.slogdet` tells which those are, from the same factorization.

    - `matrix` is `[..., N, N]`, and `rhs` is `[..., N, M]`.

    ```mlir
    func.func @solve(%a: tensor<?x3x3xf32>, %b: tensor<?x3x2xf32>) -> tensor<?x3x2xf32> {
      %x = nn.solve %a, %b : (tensor<?x3x3xf32>, tensor<?x3x2xf32>) -> tensor<?x3x2xf32>
      return %x : tensor<?x3x2xf32>
    }
    ```
  }];
  let arguments = (ins NN_WideFloatTensor:$matrix, NN_WideFloatTensor:$rhs);
  let assemblyFormat = NN_Format<"$matrix `,` $rhs">.value;
}

def NN_SolveTriangularOp : NN_MatrixOp<"solve_triangular"> {
  let summary = "Solves triangular systems";
  let description = [{
    Like `nn.solve`, but reads only the upper triangle of `matrix`, or with
    `lower` the lower one. With `unit_diagonal` the diagonal is taken for ones.
    With `transposed` it solves for the transpose of that triangle.

    ```mlir
    func.func @solve_triangular(%a: tensor<?x3x3xf32>, %b: tensor<?x3x2xf32>) -> tensor<?x3x2xf32> {
      %x = nn.solve_triangular %a, %b lower : (tensor<?x3x3xf32>, tensor<?x3x2xf32>) -> tensor<?x3x2xf32>
      return %x : tensor<?x3x2xf32>
    }
    ```
  }];
  let arguments = (ins NN_WideFloatTensor:$matrix, NN_WideFloatTensor:$rhs,
                       UnitAttr:$lower, UnitAttr:$unit_diagonal,
                       UnitAttr:$transposed);
  let assemblyFormat = NN_Format<"$matrix `,` $rhs", [
    "`lower` $lower", "`unit_diagonal` $unit_diagonal",
    "`transposed` $transposed"]>.value;
}

def NN_CholeskyOp : NN_MatrixOp<"cholesky"> {
  let summary = "Cholesky factor";
  let description = [{
    The lower triangular `l` with `l l' = matrix`, of which it reads only the
    lower triangle. If that is not positive definite, the diagonal is NaN from
    the first pivot that is not positive.

    ```mlir
    func.func @cholesky(%a: tensor<?x3x3xf32>) -> tensor<?x3x3xf32> {
      %l = nn.cholesky %a : (tensor<?x3x3xf32>) -> tensor<?x3x3xf32>
      return %l : tensor<?x3x3xf32>
    }
    ```
  }];
}

def NN_DetOp : NN_MatrixOp<"det"> {
  let summary = "Determinant";
  let description = [{
    Its derivatives of every order are right at a singular matrix too. They then
    take N times as long, for the whole batch.

    ```mlir
    func.func @det(%a: tensor<?x3x3xf32>) -> tensor<?xf32> {
      %d = nn.det %a : (tensor<?x3x3xf32>) -> tensor<?xf32>
      return %d : tensor<?xf32>
    }
    ```
  }];
}

def NN_SlogdetOp : NN_MatrixOp<"slogdet"> {
  let summary = "Sign and logarithm of the determinant";
  let description = [{
    The determinant is `sign * exp(logarithm)`. A singular matrix gives 0 and
    minus infinity.

    ```mlir
    func.func @slogdet(%a: tensor<?x3x3xf32>) -> tensor<?xf32> {
      %sign, %logarithm = nn.slogdet %a : (tensor<?x3x3xf32>) -> (tensor<?xf32>, tensor<?xf32>)
      return %logarithm : tensor<?xf32>
    }
    ```
  }];
  let results = (outs NN_WideFloatTensor:$sign, NN_WideFloatTensor:$logarithm);
}

def NN_LuOp : NN_MatrixOp<"lu"> {
  let summary = "Internal: LU factorization with partial pivoting";
  let description = [{
    Row `i` of `l u` is row `rows[i]` of `matrix`, and `parity` is the sign of
    that permutation. `factors` holds `u`, and below it `l` without its unit
    diagonal. No derivative passes through this op.

    ```mlir
    func.func @lu(%a: tensor<?x3x3xf32>) -> tensor<?x3x3xf32> {
      %factors, %rows, %parity = nn.lu %a : (tensor<?x3x3xf32>) -> (tensor<?x3x3xf32>, tensor<?x3xi32>, tensor<?xf32>)
      return %factors : tensor<?x3x3xf32>
    }
    ```
  }];
  let results = (outs NN_WideFloatTensor:$factors, NN_I32Tensor:$rows,
                      NN_WideFloatTensor:$parity);
}

def NN_LuSolveOp : NN_MatrixOp<"lu_solve"> {
  let summary = "Internal: nn.solve, given the factors of the matrix";
  let description = [{
    The value comes from `factors` and `rows`, and derivatives go to `matrix`.
    They are more solutions with the same factors.

    ```mlir
    func.func @lu_solve(%a: tensor<?x3x3xf32>, %rows: tensor<?x3xi32>) -> tensor<?x3x3xf32> {
      %x = nn.lu_solve %a, %a, %a, %rows transposed
          : (tensor<?x3x3xf32>, tensor<?x3x3xf32>, tensor<?x3x3xf32>, tensor<?x3xi32>) -> tensor<?x3x3xf32>
      return %x : tensor<?x3x3xf32>
    }
    ```
  }];
  let arguments = (ins NN_WideFloatTensor:$matrix, NN_WideFloatTensor:$rhs,
                       NN_WideFloatTensor:$factors, NN_I32Tensor:$rows,
                       UnitAttr:$transposed);
  let assemblyFormat = NN_Format<"$matrix `,` $rhs `,` $factors `,` $rows",
    ["`transposed` $transposed"]>.value;
}

#endif // NN_DIALECT_NN_IR_MATRIXOPS_TD
