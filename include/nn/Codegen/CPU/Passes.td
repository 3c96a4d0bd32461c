//===- Passes.td - Code generation for CPUs ----------------*- tablegen -*-===//

#ifndef NN_CODEGEN_CPU_PASSES_TD
#define NN_CODEGEN_CPU_PASSES_TD

include "mlir/Pass/PassBase.td"

def ScheduleCpuKernelsPass
    : Pass<"nn-schedule-cpu-kernels", "::mlir::ModuleOp"> {
  let summary = "Internal: turn kernels into tasks of vector code";
  let description = [{
    Tiles each kernel for the processor's registers and caches, and splits it
    into tasks by its shape alone. Each launch becomes one or more
    `nn_kernel.parallel_for` ops, with any scratch memory that they need.
  }];
  let options = [
    Option<"cpu", "cpu", "std::string", "\"native\"",
           "The processor to schedule for, by its LLVM name">,
    Option<"winograd", "winograd", "bool", "false",
           "Run convolutions by Winograd's algorithm where that is faster">
  ];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::LLVM::LLVMDialect",
                           "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect",
                           "::mlir::vector::VectorDialect",
                           "::mlir::x86vector::X86VectorDialect"];
}

def OutlineTripsPass : Pass<"nn-outline-trips", "::mlir::ModuleOp"> {
  let summary = "Internal: make a task of each trip of a loop over blocks";
  let description = [{
    The body of a loop with independent trips becomes a function, which has its
    own temporaries and runs its kernels on its own thread.
  }];
}

def ProfileKernelsPass : Pass<"nn-profile-kernels", "::mlir::ModuleOp"> {
  let summary = "Internal: report each launch to a profiler";
  let description = [{
    Puts a call before and after each launch on buffers. The first passes the
    floating-point operations and the bytes that the kernel needs, computed from
    the extents at run time. An attribute of the module describes the launches.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::memref::MemRefDialect"];
}

def LowerRuntimeCallsPass : Pass<"nn-lower-runtime-calls", "::mlir::ModuleOp"> {
  let summary = "Internal: apply the calling convention";
  let description = [{
    Gives entry functions and tasks their C signatures, and turns allocations,
    launches and checks into calls to the runtime. A failure returns its status.
    Control flow must already be branches.
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

def ConvertCpuCodeToLLVMPass : Pass<"nn-convert-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Internal: convert the remaining upstream ops to llvm";
  let description = [{
    Applies upstream's patterns in one sweep. A math op with no LLVM intrinsic
    calls libm.
  }];
  let dependentDialects = ["::mlir::func::FuncDialect",
                           "::mlir::LLVM::LLVMDialect",
                           "::mlir::vector::VectorDialect"];
}

#endif // NN_CODEGEN_CPU_PASSES_TD
