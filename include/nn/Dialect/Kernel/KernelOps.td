//===- KernelOps.td - Kernels and the memory they use ------*- tablegen -*-===//

#ifndef NN_DIALECT_KERNEL_KERNELOPS_TD
#define NN_DIALECT_KERNEL_KERNELOPS_TD

include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/DestinationStyleOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "mlir/Interfaces/ViewLikeInterface.td"

def Kernel_Dialect : Dialect {
  let name = "nn_kernel";
  let cppNamespace = "::mlir::nn::kernel";
  let summary = "Internal: what stands between linalg and a target's code";
  let description = [{
    These ops exist only between the stages of a pipeline. They may change in
    any release.
  }];
}

class Kernel_Op<string mnemonic, list<Trait> traits = []>
    : Op<Kernel_Dialect, mnemonic, traits>;

def Kernel_LaunchOp : Kernel_Op<"launch", [
    AttrSizedOperandSegments, DestinationStyleOpInterface,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs a kernel";
  let description = [{
    The kernel is a function on tensors that takes the inputs, then the outputs,
    and returns each output's new contents. It may slice any argument and update
    part of an output, so the launch itself sees only whole, dense operands:
    tensors at first, and buffers after bufferization.
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, Variadic<AnyType>:$inputs,
                       Variadic<AnyShaped>:$outputs);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let assemblyFormat = [{
    $kernel (`ins` `(` $inputs^ `:` type($inputs) `)`)?
    `outs` `(` $outputs `:` type($outputs) `)` attr-dict (`->` type($results)^)?
  }];
  let extraClassDeclaration = [{
    ::mlir::MutableOperandRange getDpsInitsMutable() {
      return getOutputsMutable();
    }
  }];
}

def Kernel_ParallelForOp : Kernel_Op<"parallel_for",
    [DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs a task for each index, on any thread, and waits";
  let description = [{
    The task is a function of its index and then the captures.
  }];
  let arguments = (ins FlatSymbolRefAttr:$task, Index:$count,
                       Variadic<AnyType>:$captures);
  let assemblyFormat = [{
    $task `[` $count `]` `(` $captures `)` attr-dict `:` `(` type($captures) `)`
  }];
}

def Kernel_StorageOp : Kernel_Op<"storage", [Pure, ViewLikeOpInterface]> {
  let summary = "Views a dense buffer as a run of its stored elements";
  let description = [{
    Unlike a collapse, this shows an `i1` as the byte that holds it, since a
    vector of `i1` would be read as packed bits. It may also show two `bf16` as
    one `f32`, or the reverse.
  }];
  let arguments = (ins AnyMemRef:$source);
  let results = (outs MemRefRankOf<[AnyType], [1]>:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `to` type($result)";
  let extraClassDeclaration = [{
    ::mlir::Value getViewSource() { return getSource(); }
  }];
}

def Kernel_ArgumentOp : Kernel_Op<"argument", [Pure]> {
  let summary = "The caller's buffer for an argument of the entry function";
  let arguments = (ins I64Attr:$position);
  let results = (outs AnyMemRef:$buffer);
  let assemblyFormat = "$position attr-dict `:` type($buffer)";
}

def Kernel_ResultOp : Kernel_Op<"result"> {
  let summary = "The caller's buffer for a result of the entry function";
  let description = [{
    Also reports the result's extents to the caller. `sizes` has one operand for
    each dynamic extent.
  }];
  let arguments = (ins I64Attr:$position, Variadic<Index>:$sizes);
  let results = (outs AnyMemRef:$buffer);
  let assemblyFormat = [{
    $position (`sizes` `(` $sizes^ `)`)? attr-dict `:` type($buffer)
  }];
}

def Kernel_ArenaOp : Kernel_Op<"arena"> {
  let summary = "Starts a call, and gives the memory for its temporaries";
  let results = (outs StaticShapeMemRefOf<[I8]>:$bytes);
  let assemblyFormat = "attr-dict `:` type($bytes)";
}

def Kernel_DeferCheckOp : Kernel_Op<"defer_check"> {
  let summary = "A check whose outcome is on the device";
  let description = [{
    The record holds whether the check passed, then the values for its message,
    which is like that of `nn.assert`. Later ops run even if it failed. The call
    reports the first such failure when it next waits for the device.
  }];
  let arguments = (ins
      AnyTypeOf<[StaticShapeTensorOf<[I64]>, StaticShapeMemRefOf<[I64]>]>:$record,
      StrAttr:$message);
  let assemblyFormat = "$record `,` $message attr-dict `:` type($record)";
}

def Kernel_AwaitChecksOp : Kernel_Op<"await_checks"> {
  let summary = "Waits for the deferred checks, and stops if one has failed";
  let assemblyFormat = "attr-dict";
}

#endif // NN_DIALECT_KERNEL_KERNELOPS_TD
