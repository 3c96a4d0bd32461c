nn_add_library(NNCodegenFusion
  CodeMotion.cpp
  FuseProducers.cpp
  GenericBuilder.cpp
  GenericTraits.cpp
  MergeSiblings.cpp
  NormalizeLinalg.cpp
  OpOrder.cpp
  UnifyExtents.cpp

  LINK
  NNAnalysis
  NNDialect
  NNIndex
)
