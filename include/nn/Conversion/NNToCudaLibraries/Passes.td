//===- Passes.td - Handing ops to cuDNN and cuBLAS ---------*- tablegen -*-===//

#ifndef NN_CONVERSION_NNTOCUDALIBRARIES_PASSES_TD
#define NN_CONVERSION_NNTOCUDALIBRARIES_PASSES_TD

include "mlir/Pass/PassBase.td"

class SelectionPass<string name> : Pass<name> {
  let options = [
    Option<"cudnn", "cudnn", "::mlir::nn::CudnnMode",
           "::mlir::nn::CudnnMode::Auto", "Which ops go to a library",
           "::mlir::nn::getCudnnModeValues()">,
    Option<"chip", "chip", "std::string", "\"sm_90\"", "The GPU to plan for">,
    Option<"portable", "portable", "bool", "false",
           "Also generate code, for a machine whose libraries refuse a call">,
    Option<"tf32", "tf32", "::mlir::nn::Tf32Mode", "::mlir::nn::Tf32Mode::None",
           "What may round its f32 factors to TF32",
           "::mlir::nn::getTf32ModeValues()">,
    Option<"tune", "tune", "bool", "false",
           "Time a library's plans when a call first runs">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::nn::NNDialect",
    "::mlir::nn::library::LibraryDialect", "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

def SelectLibrarySamplersPass : SelectionPass<"nn-select-library-samplers"> {
  let summary = "Internal: hand the spatial transformer to cuDNN";
  let description = [{
    With `cudnn=always`, replaces the grid, the sampler and their adjoints by
    library calls. It must run before they are expanded. Coordinates that are
    far outside the image or not finite are dealt with around the call.
  }];
}

def SelectLibraryContractionsPass
    : SelectionPass<"nn-select-library-contractions"> {
  let summary = "Internal: hand convolutions to cuDNN and matmuls to cuBLAS";
  let description = [{
    Runs once biases are split off and layouts are chosen. A convolution goes
    only if the installed cuDNN finds a deterministic plan for it on `chip`. A
    linalg op goes too if it is one of these between transposes. A
    matmul takes over the transposition of an operand. An op that the library
    may refuse at run time, as for a dynamic extent, also stays, in a branch.
  }];
}

def FuseLibraryEpiloguesPass : Pass<"nn-fuse-library-epilogues"> {
  let summary = "Internal: leave a bias, a ReLU and a rounding to cuBLAS";
  let description = [{
    Only where they are all that the kernel after a product does, so that a launch
    is saved. A kernel that does more adds the bias for nothing.
  }];
  let options = [
    Option<"relu", "relu", "bool", "false",
           "Also a ReLU, of which cuBLAS does not promise that it keeps NaN">
  ];
  let dependentDialects = ["::mlir::tensor::TensorDialect"];
}

#endif // NN_CONVERSION_NNTOCUDALIBRARIES_PASSES_TD
