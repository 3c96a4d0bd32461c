# A library, so that tests can run programs without the checks.
add_library(NNRunner STATIC
  Binding.cpp
  Calls.cpp
  CheckedProgram.cpp
  CounterReport.cpp
  Divergence.cpp
  Emulation.cpp
  GradientCheck.cpp
  GradientChecks.cpp
  Inputs.cpp
  Job.cpp
  Outputs.cpp
  ProfileReport.cpp
  Progress.cpp
  RandomTensors.cpp
  Steps.cpp
  StopRequest.cpp
  Training.cpp
)
target_include_directories(NNRunner PUBLIC .)
target_link_libraries(NNRunner PUBLIC NNExecution NNLibraryWriter)
target_precompile_headers(NNRunner REUSE_FROM NNPrecompiled)

nn_add_tool(nn-runner nn-runner.cpp LINK NNRunner)
