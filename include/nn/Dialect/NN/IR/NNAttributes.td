//===- NNAttributes.td - Enums and attributes --------------*- tablegen -*-===//

#ifndef NN_DIALECT_NN_IR_NNATTRIBUTES_TD
#define NN_DIALECT_NN_IR_NNATTRIBUTES_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "nn/Dialect/NN/IR/NNBase.td"

def NN_Layout : I32Enum<"Layout", "position of the channel axis", [
    I32EnumCase<"ChannelsFirst", 0, "channels_first">,
    I32EnumCase<"ChannelsLast", 1, "channels_last">]> {
  let cppNamespace = "::mlir::nn";
}
def NN_LayoutAttr : EnumAttr<NN_Dialect, NN_Layout, "layout">;

def NN_AdaptiveWindows : I32Enum<"AdaptiveWindows", "kind of adaptive windows", [
    I32EnumCase<"Uniform", 0, "uniform">,
    I32EnumCase<"Covering", 1, "covering">]> {
  let cppNamespace = "::mlir::nn";
}
def NN_AdaptiveWindowsAttr : EnumAttr<NN_Dialect, NN_AdaptiveWindows, "windows">;

def NN_PoolGeometryAttr : AttrDef<NN_Dialect, "PoolGeometry"> {
  let mnemonic = "pool_geometry";
  let summary = "windows of a pool";
  let description = [{
    Either `<window = [...], strides = [...], padding = [...]>`, or the kind of
    adaptive windows: `<uniform>` or `<covering>`.
  }];
  let parameters = (ins
    ArrayRefParameter<"int64_t">:$window,
    ArrayRefParameter<"int64_t">:$strides,
    ArrayRefParameter<"int64_t">:$padding,
    "std::optional<AdaptiveWindows>":$adaptive);
  let builders = [
    AttrBuilder<(ins "ArrayRef<int64_t>":$window, "ArrayRef<int64_t>":$strides,
                     "ArrayRef<int64_t>":$padding), [{
      return $_get($_ctxt, window, strides, padding, std::nullopt);
    }]>,
    AttrBuilder<(ins "AdaptiveWindows":$kind), [{
      ArrayRef<int64_t> none;
      return $_get($_ctxt, none, none, none, kind);
    }]>
  ];
  let hasCustomAssemblyFormat = 1;
}

// Upstream's accessors give `uint64_t` and `APFloat`.
def NN_IntAttr : SignlessIntegerAttrBase<I64, "integer"> {
  let returnType = "int64_t";
  let convertFromStorage = "$_self.getInt()";
}
def NN_RealAttr : FloatAttrBase<F64, "real number"> {
  let returnType = "double";
  let convertFromStorage = "$_self.getValueAsDouble()";
}

class NN_IntOr<string value> : DefaultValuedAttr<NN_IntAttr, value>;
class NN_RealOr<string value> : DefaultValuedAttr<NN_RealAttr, value>;
def NN_IntsOrEmpty : DefaultValuedAttr<DenseI64ArrayAttr, "{}">;
def NN_LayoutOrDefault
    : DefaultValuedAttr<NN_LayoutAttr, "::mlir::nn::Layout::ChannelsFirst">;

#endif // NN_DIALECT_NN_IR_NNATTRIBUTES_TD
