nn_add_library(NNExecution
  CacheKey.cpp
  Call.cpp
  CheckedProgram.cpp
  CommandLine.cpp
  Executable.cpp
  Files.cpp
  GradientCheck.cpp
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
  RandomTensors.cpp
  Safetensors.cpp
  Signature.cpp
  StateFiles.cpp
  Target.cpp
  TargetFlags.cpp
  Runner/Binding.cpp
  Runner/Calls.cpp
  Runner/CounterReport.cpp
  Runner/Divergence.cpp
  Runner/GradientChecks.cpp
  Runner/Inputs.cpp
  Runner/Job.cpp
  Runner/Outputs.cpp
  Runner/ProfileReport.cpp
  Runner/Progress.cpp
  Runner/Steps.cpp
  Runner/StopRequest.cpp
  Runner/Training.cpp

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
