//===- NNBase.td - The dialect, its types and op classes ---*- tablegen -*-===//

#ifndef NN_DIALECT_NN_IR_NNBASE_TD
#define NN_DIALECT_NN_IR_NNBASE_TD

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "nn/Dialect/NN/IR/NNInterfaces.td"

def NN_Dialect : Dialect {
  let name = "nn";
  let cppNamespace = "::mlir::nn";
  let summary = "Neural-network layers, differentiation and training";
  let description = [{
    A program is ordinary MLIR on ranked tensors: `arith` and `math` for
    elementwise arithmetic, `tensor` for slicing, `scf` for control flow. This
    dialect adds what those lack. Its ops share these conventions:

    - A layer is written `nn.OP operands clauses : (operand types) -> result
      types`. A required clause comes first; the others follow in any order.
      The operand types include those of the values in clauses, in the order of
      the op's table of operands.
    - Nothing broadcasts or converts implicitly.
    - A negative axis counts from the end. A tensor has at most 16 axes.
    - `layout` is `channels_first` (the default) for `[batch, channels,
      spatial...]`, or `channels_last` for `[batch, spatial..., channels]`.
    - `padding` gives the extent before, then after, for each spatial axis.
      It defaults to 0; `strides` and `dilations` default to 1.
    - Any extent may be `?`, except a filter's. A constraint that the types do
      not settle is checked when the program runs.
    - `sizes(%n, ...)` gives an `index` for each `?` of the result that the
      operands do not determine. An internal op takes one for every `?`.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect"
  ];
  let hasCanonicalizer = 1;
  let hasConstantMaterializer = 1;
  let hasOperationAttrVerify = 1;
  let useDefaultAttributePrinterParser = 1;
  let extraClassDeclaration = [{
    /// Marks a loop whose backward pass stores only some of its states.
    static constexpr ::llvm::StringLiteral checkpointAttrName = "nn.checkpoint";

  private:
    void registerAttributes();
    void registerOperations();
  }];
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

class NN_TensorOf<list<Type> elements, string what>
    : Type<RankedTensorOf<elements>.predicate, "ranked tensor of " # what,
           "::mlir::RankedTensorType">;

class NN_Rank0TensorOf<list<Type> elements, string what>
    : Type<0DTensorOf<elements>.predicate, "rank-0 tensor of " # what,
           "::mlir::RankedTensorType">;

def NN_Float : AnyTypeOf<[F16, BF16, F32, F64]>;

def NN_Tensor : NN_TensorOf<[AnyInteger, Index, AnyFloat], "integers or floats">;
def NN_FloatTensor : NN_TensorOf<[NN_Float], "f16, bf16, f32 or f64">;
def NN_WideFloatTensor : NN_TensorOf<[F32, F64], "f32 or f64">;
def NN_NumberTensor
    : NN_TensorOf<[NN_Float, I8, I16, I32, I64], "floats, i8, i16, i32 or i64">;
def NN_IndexTensor : NN_TensorOf<[I32, I64], "i32 or i64">;
def NN_I32Tensor : NN_TensorOf<[I32], "i32">;
def NN_I64Tensor : NN_TensorOf<[I64], "i64">;
def NN_FloatScalarTensor : NN_Rank0TensorOf<[NN_Float], "floats">;
def NN_I64ScalarTensor : NN_Rank0TensorOf<[I64], "i64">,
    BuildableType<"::mlir::RankedTensorType::get({}, $_builder.getI64Type())">;

def NN_FloatLike : Type<
    Or<[NN_Float.predicate, NN_FloatTensor.predicate,
        VectorOfAnyRankOf<[NN_Float]>.predicate]>,
    "f16, bf16, f32 or f64, or a ranked tensor or vector of them">;

//===----------------------------------------------------------------------===//
// Op classes
//===----------------------------------------------------------------------===//

class NN_Op<string mnemonic, list<Trait> traits = []>
    : Op<NN_Dialect, mnemonic, traits>;

// An op whose constraints and result types are all stated by one function,
// `describeShapes`. See ShapeRule.h.
class NN_ShapedOp<string mnemonic, list<Trait> traits = []>
    : NN_Op<mnemonic, traits # [
        DeclareOpInterfaceMethods<NN_ShapeRuleOpInterface>,
        DeclareOpInterfaceMethods<ReifyRankedShapedTypeOpInterface,
                                  ["reifyResultShapes"]>]> {
  let hasVerifier = 1;
  code shapeDefinitions = [{
    LogicalResult $cppClass::verify() { return verifyShapes(*this); }
    LogicalResult
    $cppClass::reifyResultShapes(OpBuilder &builder,
                                 ReifiedRankedShapedTypeDims &shapes) {
      return reifyShapes(builder, *this, shapes);
    }
  }];
  let extraClassDefinition = shapeDefinitions;
}

// A pure function of tensors. It may move above the run-time checks that guard
// it only if it needs none.
class NN_TensorOp<string mnemonic, list<Trait> traits = []>
    : NN_ShapedOp<mnemonic, traits # [
        NoMemoryEffect, DeclareOpInterfaceMethods<ConditionallySpeculatable>]> {
  let extraClassDefinition = shapeDefinitions # [{
    Speculation::Speculatability $cppClass::getSpeculatability() {
      return hasRunTimeConditions(*this) ? Speculation::NotSpeculatable
                                         : Speculation::Speculatable;
    }
  }];
}

// The assembly format of a layer: `head` in order, then any of `clauses`.
class NN_Format<string head, list<string> clauses = []> {
  string value = head
      # !if(!empty(clauses), "", " oilist(" # !interleave(clauses, " | ") # ")")
      # " attr-dict `:` functional-type(operands, results)";
}

defvar NN_AxisClause = "`axis` `=` $axis";
defvar NN_BiasClause = "`bias` `(` $bias `)`";
defvar NN_EpsilonClause = "`epsilon` `=` $epsilon";
defvar NN_LayoutClause = "`layout` `=` `` $layout";
defvar NN_PaddingClause = "`padding` `=` $padding";
defvar NN_SizesClause = "`sizes` `(` $sizes `)`";
defvar NN_StridesClause = "`strides` `=` $strides";

// For an op with an `axis` into its `input`.
defvar NN_AxisAccessor = [{
  /// Returns `axis` counted from the front.
  int64_t getNormalizedAxis() {
    return normalizeAxis(getAxis(), getInput().getType().getRank());
  }
}];

#endif // NN_DIALECT_NN_IR_NNBASE_TD
