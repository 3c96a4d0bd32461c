nn_add_library(NNCodegenMath
  ApproximateMath.cpp
  ElementaryFunctions.cpp
  EmulateBF16.cpp

  LINK
  NNExpr
)
