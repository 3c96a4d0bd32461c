nn_add_library(NNCodegenKernels
  AccumulateScatters.cpp
  DecomposePads.cpp
  GroupKernels.cpp
  GroupRows.cpp
  KernelGroup.cpp
  NarrowFactors.cpp
  OutlineKernels.cpp
  PlanScatters.cpp
  Rematerialize.cpp
  UniqueFunctions.cpp
  VaryingOffsets.cpp
  WidenContractions.cpp
  RowBlocks/BlockRows.cpp
  RowBlocks/Cuts.cpp
  RowBlocks/RowLoop.cpp

  LINK
  NNCodegenFusion
  NNCodegenSchedule
  NNKernelOps
)
target_include_directories(NNCodegenKernels PRIVATE .)
