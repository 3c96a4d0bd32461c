nn_add_library(NNCodegenKernels
  AccumulateScatters.cpp
  DecomposePads.cpp
  GroupKernels.cpp
  GroupRows.cpp
  KernelGroup.cpp
  OutlineKernels.cpp
  PlanScatters.cpp
  Rematerialize.cpp
  UniqueFunctions.cpp
  VaryingOffsets.cpp
  WidenContractions.cpp

  LINK
  NNCodegenFusion
  NNCodegenSchedule
  NNKernelOps
)
