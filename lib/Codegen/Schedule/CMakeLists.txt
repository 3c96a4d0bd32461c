nn_add_library(NNCodegenSchedule
  Accumulators.cpp
  Factorizations.cpp
  KernelReader.cpp
  Launches.cpp
  Loops.cpp
  Nest.cpp
  Point.cpp
  Variation.cpp

  LINK
  NNCodegenFusion
  NNKernelOps
)
