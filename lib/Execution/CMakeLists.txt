nn_add_library(NNExecution
  CacheKey.cpp
  Call.cpp
  CommandLine.cpp
  Executable.cpp
  Files.cpp
  GuardPages.cpp
  HostTensor.cpp
  Machine.cpp
  Npy.cpp
  Npz.cpp
  ObjectCode.cpp
  ParserGuard.cpp
  Printing.cpp
  Profile.cpp
  Program.cpp
  ProgramCache.cpp
  Safetensors.cpp
  Signature.cpp
  StateFiles.cpp
  Target.cpp
  TargetFlags.cpp

  LINK
  NNDialect
  NNPipelines
  NNRuntime
)
target_link_libraries(NNExecution PRIVATE nn::zip)
# The cache of compiled programs tells builds of the compiler apart by this.
target_link_options(NNExecution INTERFACE LINKER:--build-id=sha1)

if(NN_HAS_CUDA)
  target_sources(NNExecution PRIVATE CudaAccelerator.cpp)
  target_link_libraries(NNExecution PRIVATE NNCudaLibraries NNCudaRuntime NNCudaSim)
else()
  target_sources(NNExecution PRIVATE NoAccelerator.cpp)
endif()

add_subdirectory(Library)
