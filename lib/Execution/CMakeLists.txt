nn_add_library(NNExecution
  CommandLine.cpp
  Files.cpp
  TargetFlags.cpp
  Compile/CacheKey.cpp
  Compile/CrashRecovery.cpp
  Compile/Executable.cpp
  Compile/Nesting.cpp
  Compile/ObjectCode.cpp
  Compile/Program.cpp
  Compile/ProgramCache.cpp
  Compile/Progress.cpp
  Compile/Signature.cpp
  Compile/Target.cpp
  Run/Call.cpp
  Run/GuardPages.cpp
  Run/Machine.cpp
  Run/Profile.cpp
  Tensors/HostTensor.cpp
  Tensors/Npy.cpp
  Tensors/Npz.cpp
  Tensors/Printing.cpp
  Tensors/Safetensors.cpp
  Tensors/StateFiles.cpp

  LINK
  NNDialect
  NNPipelines
  NNRuntime
)
target_link_libraries(NNExecution PRIVATE nn::zip)
# The cache of compiled programs tells builds of the compiler apart by this.
target_link_options(NNExecution INTERFACE LINKER:--build-id=sha1)

if(NN_HAS_CUDA)
  target_sources(NNExecution PRIVATE Run/CudaAccelerator.cpp)
  target_link_libraries(NNExecution PRIVATE NNCudaLibraries NNCudaRuntime NNCudaSim)
else()
  target_sources(NNExecution PRIVATE Run/NoAccelerator.cpp)
endif()

add_subdirectory(Export)
