nn_add_library(NNAnalysis Extents.cpp LINK NNDialect NNIndex)
