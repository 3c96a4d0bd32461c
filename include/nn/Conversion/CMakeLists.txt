nn_add_passes(NNConversion)

add_subdirectory(NNToCudaLibraries)
