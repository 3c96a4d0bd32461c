nn_add_library(NNToCudaLibraries
  Contractions.cpp
  Epilogues.cpp
  Linalg.cpp
  Selection.cpp
  SpatialTransformer.cpp

  LINK
  NNCudaLibraries
  NNDialect
  NNExpr
  NNLibraryOps
)
