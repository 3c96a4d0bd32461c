nn_add_library(NNCodegenCudaSim
  Instrument.cpp
  MarkTensors.cpp
  MathLibrary.cpp
  Retarget.cpp

  LINK
  NNDialect
  NNKernelOps
)
