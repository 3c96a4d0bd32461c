nn_add_library(NNExpansions
  Broadcasting.cpp
  Expansion.cpp
  Normalization.cpp
  Optimizers.cpp
  Random.cpp
  Recurrent.cpp
  Sampling.cpp
  Softmax.cpp

  LINK
  NNCompositeOpInterface
  NNExpr
)
