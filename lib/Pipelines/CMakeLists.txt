nn_add_library(NNPipelines
  Pipelines.cpp
  Registration.cpp

  LINK
  NNCodegenCudaSim
  NNCodegenMath
  NNAutodiff
  NNBatchingRules
  NNCodegenCpu
  NNCodegenGpu
  NNCodegenCudaHost
  NNDerivativeRules
  NNExpansions
  NNToCudaLibraries
  NNToLinalg
  NNTransforms
)
