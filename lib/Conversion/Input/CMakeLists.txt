nn_add_library(NNInputConversion
  ConvertInput.cpp
  IndexOps.cpp
  IndexingMaps.cpp
  Loops.cpp
  Packing.cpp
  Printing.cpp
  Scatters.cpp
  TensorOps.cpp

  LINK
  NNDialect
  NNLoopNest
)
