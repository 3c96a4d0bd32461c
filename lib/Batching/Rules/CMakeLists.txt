nn_add_library(NNBatchingRules
  AxisRules.cpp
  CheckRules.cpp
  ContractionRules.cpp
  ImageRules.cpp
  LinalgRules.cpp
  MatrixRules.cpp
  RuleSet.cpp
  SliceRules.cpp
  TensorRules.cpp

  LINK
  NNBatching
  NNLoopNest
  NNToLinalg
)
