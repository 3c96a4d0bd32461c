nn_add_library(NNBatching
  Batcher.cpp
  Collapse.cpp
  Counterparts.cpp
  Divergence.cpp
  LaneLoop.cpp
  Lanes.cpp
  Linearity.cpp
  Regions.cpp
  Sinking.cpp
  Variation.cpp
  Vmap.cpp

  LINK
  NNAnalysis
  NNBatchingRuleInterface
  NNCompositeOpInterface
  NNDerivativeRuleInterfaces
  NNDialect
  NNExpr
  NNKernelOps
  NNTransforms
)

add_subdirectory(Rules)
