//===- EmbedDeviceImage.cpp - Compile the kernels for the driver ----------===//

#include "nn/Codegen/GPU/Passes.h"
#include "nn/Runtime/Cuda/Abi.h"
#include "nn/Runtime/Installed.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Target/LLVM/NVVM/Utils.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

namespace mlir::nn {
#define GEN_PASS_DEF_EMBEDDEVICEIMAGEPASS
#include "nn/Codegen/GPU/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;

std::string nn::findToolkit() {
  SmallVector<std::string> candidates = {NVVM::getCUDAToolkitPath().str()};
  SmallString<128> assembler;
  if (llvm::ErrorOr<std::string> found = llvm::sys::findProgramByName("ptxas");
      found && !llvm::sys::fs::real_path(*found, assembler))
    candidates.emplace_back(
        llvm::sys::path::parent_path(llvm::sys::path::parent_path(assembler)));
  candidates.emplace_back("/usr/local/cuda");
  for (const std::string &root : candidates)
    if (!root.empty() &&
        llvm::sys::fs::exists(root + "/nvvm/libdevice/libdevice.10.bc"))
      return root;
  return {};
}

std::string nn::findLibdevice() {
  if (std::string toolkit = findToolkit(); !toolkit.empty())
    return toolkit + "/nvvm/libdevice/libdevice.10.bc";
  // PyTorch installs Triton, which has a copy.
  for (StringRef folder :
       {"nvidia/*/nvvm/libdevice", "triton/backends/nvidia/lib"})
    if (std::string found =
            cuda::findInPackages((folder + "/libdevice.10.bc").str());
        !found.empty())
      return found;
  return {};
}

/// The runtime launches the kernel while the work before it is still running.
/// Once that has ended, the next kernel may be launched in turn.
static void startEarly(LLVM::LLVMFuncOp kernel) {
  auto b = ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), &kernel.front());
  NVVM::GriddepcontrolOp::create(b, NVVM::GridDepActionKind::wait);
  NVVM::GriddepcontrolOp::create(b, NVVM::GridDepActionKind::launch_dependents);
}

namespace {
struct EmbedDeviceImage : nn::impl::EmbedDeviceImagePassBase<EmbedDeviceImage> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto kernels = module.lookupSymbol<gpu::GPUModuleOp>(nn::kKernelModuleName);
    if (!kernels)
      return;
    std::optional<SmallVector<char, 0>> code = serialize(kernels);
    if (!code)
      return signalPassFailure();

    // The driver reads PTX up to a null, and a cubin as an aligned ELF file.
    code->push_back('\0');
    if (Operation *declaration = module.lookupSymbol(NN_CUDA_IMAGE_SYMBOL))
      declaration->erase();
    OpBuilder b(kernels);
    LLVM::GlobalOp::create(
        b, kernels.getLoc(),
        LLVM::LLVMArrayType::get(b.getI8Type(), code->size()),
        /*isConstant=*/true, LLVM::Linkage::Internal, NN_CUDA_IMAGE_SYMBOL,
        b.getStringAttr(StringRef(code->data(), code->size())),
        /*alignment=*/16);
    kernels.erase();
    module->removeAttr(gpu::GPUDialect::getContainerModuleAttrName());
  }

  std::optional<SmallVector<char, 0>> serialize(gpu::GPUModuleOp kernels) {
    StringRef digits = chip;
    unsigned version = 0;
    if (!digits.consume_front("sm_") || digits.getAsInteger(10, version) ||
        version < 75) {
      emitError(kernels.getLoc())
          << "unknown chip '" << chip
          << "'; use sm_75 or later, such as sm_80 or sm_90";
      return std::nullopt;
    }
    bool needsLibdevice = llvm::any_of(
        kernels.getOps<LLVM::LLVMFuncOp>(),
        [](LLVM::LLVMFuncOp function) { return function.isExternal(); });
    std::string toolkit = nn::findToolkit();
    std::string libdevice = nn::findLibdevice();
    if (cubin ? toolkit.empty() : needsLibdevice && libdevice.empty()) {
      emitError(kernels.getLoc())
          << (cubin ? "a cubin" : "this program's math")
          << " needs the CUDA toolkit; set CUDA_HOME to its folder";
      return std::nullopt;
    }
    // Told a block's size, ptxas spills registers to fit one more block on a
    // multiprocessor. A block of ours fits whatever it uses.
    for (auto kernel : kernels.getOps<LLVM::LLVMFuncOp>()) {
      kernel->removeAttr(NVVM::NVVMDialect::getMaxntidAttrName());
      if (version >= NN_CUDA_EARLY_START_CHIP &&
          kernel->hasAttr(NVVM::NVVMDialect::getKernelFuncAttrName()))
        startEarly(kernel);
    }
    SmallVector<Attribute> libraries;
    if (toolkit.empty() && needsLibdevice)
      libraries.push_back(StringAttr::get(&getContext(), libdevice));
    auto target = NVVM::NVVMTargetAttr::get(&getContext(), /*optLevel=*/3,
                                            "nvptx64-nvidia-cuda", chip);
    gpu::TargetOptions options(toolkit, libraries, {}, {},
                               cubin ? gpu::CompilationTarget::Binary
                                     : gpu::CompilationTarget::Assembly);
    return cast<gpu::TargetAttrInterface>(target).serializeToObject(kernels,
                                                                    options);
  }
};
} // namespace
