nn_add_library(NNCodegenMemory
  Bufferize.cpp
  ForwardBuffers.cpp
  InPlaceAnalysis.cpp
  Ownership.cpp
  PlanMemory.cpp

  LINK
  NNCodegenFusion
  NNKernelOps
  NNTransforms
)
