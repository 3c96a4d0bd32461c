//===- DifferentiationOps.td - Asking for derivatives ------*- tablegen -*-===//

#ifndef NN_DIALECT_NN_IR_DIFFERENTIATIONOPS_TD
#define NN_DIALECT_NN_IR_DIFFERENTIATIONOPS_TD

include "mlir/IR/OpAsmInterface.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "nn/Dialect/NN/IR/NNAttributes.td"

// Binds `inputs` to the arguments of a body.
class NN_BindingOp<string mnemonic, list<Trait> traits = []>
    : NN_Op<mnemonic, traits # [
        RecursiveMemoryEffects, SingleBlock,
        DeclareOpInterfaceMethods<OpAsmOpInterface, ["getDefaultDialect"]>]> {
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$region);
  let hasCustomAssemblyFormat = 1;
  let hasRegionVerifier = 1;
  let skipDefaultBuilders = 1;
  let extraClassDefinition = [{
    // Lets `call` be written in the body as it is in a function.
    StringRef $cppClass::getDefaultDialect() { return "func"; }
  }];
}

// Gives what the body yields, followed by one value for each binding.
class NN_ReverseModeOp<string mnemonic, list<Trait> traits = []>
    : NN_BindingOp<mnemonic, traits> {
  let extraClassDeclaration = [{
    /// Returns the results that are the values the body yields.
    ResultRange getValues() {
      return getResults().drop_back(getInputs().size());
    }
    /// Returns the results that are derivatives, one for each input.
    ResultRange getGradients() {
      return getResults().take_back(getInputs().size());
    }
  }];
}

def NN_GradOp : NN_ReverseModeOp<"grad"> {
  let summary = "Value and gradient of a region";
  let description = [{
    Runs the body with each binding set to its input. The results are the
    yielded values, then the gradient of the first of them for each binding.
    A value captured from outside is a constant to this op, though not to one
    around it. Differentiation ops nest to any depth, and may hold calls and
    loops.

    - The first yielded value is a float or a rank-0 tensor of floats.
    - Each input is a float or a tensor of floats. An unused one gets zeros.

    ```mlir
    func.func @grad(%x: tensor<4xf32>) -> tensor<4xf32> {
      %loss, %dx = nn.grad (%a = %x : tensor<4xf32>) -> (tensor<f32>) {
        %square = arith.mulf %a, %a : tensor<4xf32>
        %sum = nn.sum %square : (tensor<4xf32>) -> tensor<f32>
        nn.yield %sum : tensor<f32>
      }
      return %dx : tensor<4xf32>
    }
    ```
  }];
  let arguments = (ins Variadic<NN_FloatLike>:$inputs);
  let builders = [
    // Creates the body's block and arguments; the caller adds the `nn.yield`.
    OpBuilder<(ins "TypeRange":$yieldedTypes, "ValueRange":$inputs)>
  ];
}

def NN_VjpOp : NN_ReverseModeOp<"vjp", [AttrSizedOperandSegments]> {
  let summary = "Value and vector-Jacobian product of a region";
  let description = [{
    Like `nn.grad`, for the sum over all yielded values of `value * cotangent`.
    The results are the yielded values, then a cotangent for each binding.

    - There is one cotangent for each yielded value, of the same type.

    ```mlir
    func.func @vjp(%x: tensor<4xf32>, %dy: tensor<4xf32>) -> tensor<4xf32> {
      %y, %dx = nn.vjp (%a = %x : tensor<4xf32>) cotangents(%dy) -> (tensor<4xf32>) {
        %t = math.tanh %a : tensor<4xf32>
        nn.yield %t : tensor<4xf32>
      }
      return %dx : tensor<4xf32>
    }
    ```
  }];
  let arguments = (ins Variadic<NN_FloatLike>:$inputs,
                       Variadic<AnyType>:$cotangents);
  let builders = [
    // Creates the body's block and arguments; the caller adds the `nn.yield`.
    OpBuilder<(ins "ValueRange":$inputs, "ValueRange":$cotangents)>
  ];
}

def NN_JvpOp : NN_BindingOp<"jvp", [SameVariadicOperandSize]> {
  let summary = "Value and Jacobian-vector product of a region";
  let description = [{
    Forward mode. Runs the body with each binding set to its input. The results
    are the yielded values, then the tangent of each: its rate of change as the
    bindings move along `tangents`. It nests with `nn.grad` and `nn.vjp` in any
    order.

    - There is one tangent for each binding, of the same type.
    - The tangent of a yielded integer is zero.

    ```mlir
    func.func @jvp(%x: tensor<4xf32>, %dx: tensor<4xf32>) -> tensor<4xf32> {
      %y, %dy = nn.jvp (%a = %x : tensor<4xf32>) tangents(%dx) -> (tensor<4xf32>) {
        %t = math.tanh %a : tensor<4xf32>
        nn.yield %t : tensor<4xf32>
      }
      return %dy : tensor<4xf32>
    }
    ```
  }];
  let arguments = (ins Variadic<NN_FloatLike>:$inputs,
                       Variadic<NN_FloatLike>:$tangents);
  let builders = [
    // Creates the body's block and arguments; the caller adds the `nn.yield`.
    OpBuilder<(ins "TypeRange":$yieldedTypes, "ValueRange":$inputs,
                   "ValueRange":$tangents)>
  ];
  let extraClassDeclaration = [{
    /// Returns the results that are the values the body yields.
    ResultRange getValues() {
      return getResults().take_front(getNumResults() / 2);
    }
    /// Returns the results that are derivatives, one for each yielded value.
    ResultRange getResultTangents() {
      return getResults().drop_front(getNumResults() / 2);
    }
  }];
}

// Gives what the body yields, and only says how that is differentiated. It
// stays in derived code until lowering, for a later derivative to see.
class NN_DerivativeHintOp<string mnemonic> : NN_BindingOp<mnemonic> {
  let arguments = (ins Variadic<AnyType>:$inputs);
  let builders = [
    // Creates the blocks and their arguments; the caller adds each `nn.yield`.
    OpBuilder<(ins "TypeRange":$yieldedTypes, "ValueRange":$inputs)>
  ];
  let extraClassDeclaration = [{
    ResultRange getValues() { return getResults(); }
  }];
}

def NN_CheckpointOp : NN_DerivativeHintOp<"checkpoint"> {
  let summary = "A region that the backward pass computes again";
  let description = [{
    Gives the yielded values. A backward pass keeps only the inputs and the
    values that the body captures, and computes the body again from them. This
    trades time for memory, and changes no result.

    ```mlir
    func.func @checkpoint(%x: tensor<8x4xf32>, %w: tensor<4x4xf32>) -> tensor<8x4xf32> {
      %y = nn.checkpoint (%a = %x : tensor<8x4xf32>) -> (tensor<8x4xf32>) {
        %h = nn.matmul %a, %w : (tensor<8x4xf32>, tensor<4x4xf32>) -> tensor<8x4xf32>
        %t = nn.gelu %h : tensor<8x4xf32>
        nn.yield %t : tensor<8x4xf32>
      }
      return %y : tensor<8x4xf32>
    }
    ```
  }];
}

def NN_CustomVjpOp : NN_DerivativeHintOp<"custom_vjp"> {
  let summary = "A region with a derivative of your own";
  let description = [{
    Gives the values that the first region yields. Reverse mode runs the
    `backward` region in place of that region's derivative, and differentiates
    `backward` for higher orders.

    - `backward` takes the inputs, then the results, then a cotangent for each
      result. It yields a cotangent for each input, of that input's type. The
      cotangent of an integer result is zero, and that of an integer input is
      not used.
    - A value that is being differentiated must be a binding, not a capture.
    - Forward mode through this op is an error.

    ```mlir
    func.func @custom_vjp(%x: tensor<4xf32>) -> tensor<4xf32> {
      %y = nn.custom_vjp (%a = %x : tensor<4xf32>) -> (tensor<4xf32>) {
        %rounded = math.roundeven %a : tensor<4xf32>
        nn.yield %rounded : tensor<4xf32>
      } backward (%a : tensor<4xf32>, %rounded : tensor<4xf32>, %dy : tensor<4xf32>) {
        nn.yield %dy : tensor<4xf32>
      }
      return %y : tensor<4xf32>
    }
    ```
  }];
  let regions = (region SizedRegion<1>:$region, SizedRegion<1>:$backward);
}

def NN_CustomJvpOp : NN_DerivativeHintOp<"custom_jvp"> {
  let summary = "A region with a derivative of your own, for both modes";
  let description = [{
    Gives the values that the first region yields. Forward mode runs the
    `tangent` region in place of that region's derivative, and reverse mode runs
    its transpose. Higher orders differentiate `tangent`.

    - `tangent` takes the inputs, then the results, then a tangent for each
      input. It yields a tangent for each result, of that result's type, and
      must be linear in the tangents. The tangent of an integer input is zero,
      and that of an integer result is not used.
    - A value that is being differentiated must be a binding, not a capture.

    ```mlir
    func.func @custom_jvp(%x: tensor<4xf32>) -> tensor<4xf32> {
      %y = nn.custom_jvp (%a = %x : tensor<4xf32>) -> (tensor<4xf32>) {
        %e = math.exp %a : tensor<4xf32>
        nn.yield %e : tensor<4xf32>
      } tangent (%a : tensor<4xf32>, %e : tensor<4xf32>, %da : tensor<4xf32>) {
        %de = arith.mulf %da, %e : tensor<4xf32>
        nn.yield %de : tensor<4xf32>
      }
      return %y : tensor<4xf32>
    }
    ```
  }];
  let regions = (region SizedRegion<1>:$region, SizedRegion<1>:$tangent);
}

def NN_VmapOp : NN_BindingOp<"vmap"> {
  let summary = "Maps a region over an axis";
  let description = [{
    Gives what a loop would that runs the body once for each position, or
    *lane*, along an axis of the inputs, and stacks what the lanes yield. A
    binding is its input without that axis. A captured value is the same in all
    lanes. It nests with itself and with the differentiation ops, in any order.

    - `in_axes` names the axis of each input, and `out_axes` the new axis of
      each result. Both default to 0. A yielded scalar gives a vector.
    - There is at least one input, and all have the same extent on their axes.
    - `unmapped` lists the results that get no new axis, in increasing order.
      They must not depend on a binding.

    ```mlir
    func.func @vmap(%x: tensor<4x8xf32>, %w: tensor<4xf32>) -> tensor<8xf32> {
      %dots = nn.vmap (%column = %x : tensor<4x8xf32>) in_axes = [1] -> (tensor<8xf32>) {
        %products = arith.mulf %column, %w : tensor<4xf32>
        %dot = nn.sum %products : (tensor<4xf32>) -> tensor<f32>
        nn.yield %dot : tensor<f32>
      }
      return %dots : tensor<8xf32>
    }
    ```
  }];
  let arguments = (ins Variadic<NN_Tensor>:$inputs, NN_IntsOrEmpty:$in_axes,
                       NN_IntsOrEmpty:$out_axes, NN_IntsOrEmpty:$unmapped);
  let builders = [
    // Maps axis 0 of each input. Creates the body's block and arguments; the
    // caller adds the `nn.yield`.
    OpBuilder<(ins "TypeRange":$resultTypes, "ValueRange":$inputs,
                   CArg<"ArrayRef<int64_t>", "{}">:$outAxes,
                   CArg<"ArrayRef<int64_t>", "{}">:$unmapped)>
  ];
  let extraClassDeclaration = [{
    ResultRange getValues() { return getResults(); }
    /// Returns the mapped axis of an input, counted from the front.
    int64_t getInputAxis(unsigned input);
    /// Likewise for a result. An unmapped one has none.
    std::optional<int64_t> getResultAxis(unsigned result);
    /// Returns the number of lanes, or `kDynamic` if no input's type has it.
    int64_t getStaticLaneCount();
    /// Requires the inputs to agree on that number.
    void requireEqualLaneCounts(ShapeRule &rule);
  }];
}

def NN_BarrierOp : NN_ShapedOp<"barrier", [
    Pure, AllTypesMatch<["input", "result"]>]> {
  let summary = "Internal: an identity that optimizations do not see through";
  let description = [{
    Gives `input`, once the values in `after` exist. What is computed from the
    result is neither merged with the same computation on `input` nor moved
    above those values, which is what keeps a checkpoint's second run apart
    from its first.

    ```mlir
    func.func @barrier(%x: tensor<4xf32>, %dy: tensor<8xf32>) -> tensor<4xf32> {
      %again = nn.barrier %x after(%dy : tensor<8xf32>) : tensor<4xf32>
      return %again : tensor<4xf32>
    }
    ```
  }];
  let arguments = (ins AnyType:$input, Variadic<AnyType>:$after);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $input (`after` `(` $after^ `:` type($after) `)`)? attr-dict
    `:` type($result)
  }];
}

def NN_YieldOp : NN_Op<"yield", [
    Pure, ReturnLike, Terminator,
    ParentOneOf<["GradOp", "VjpOp", "JvpOp", "CheckpointOp", "CustomVjpOp",
                 "CustomJvpOp", "VmapOp"]>]> {
  let summary = "Ends the body of an op with bindings";
  let description = [{
    The values have the types that follow the `->` of the enclosing op.
  }];
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def NN_StopGradientOp : NN_ShapedOp<"stop_gradient",
    [Pure, SameOperandsAndResultType] # ElementwiseMappable.traits> {
  let summary = "Identity whose derivative is zero";
  let description = [{
    Gives `input`. No derivative of any order passes through it.

    ```mlir
    func.func @stop_gradient(%x: tensor<4xf32>) -> tensor<4xf32> {
      %y = nn.stop_gradient %x : tensor<4xf32>
      return %y : tensor<4xf32>
    }
    ```
  }];
  let arguments = (ins AnyType:$input);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$input attr-dict `:` type($result)";
  let hasFolder = 1;
}

#endif // NN_DIALECT_NN_IR_DIFFERENTIATIONOPS_TD
