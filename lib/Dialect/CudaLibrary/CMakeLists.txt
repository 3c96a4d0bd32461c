nn_add_library(NNLibraryOps LibraryOps.cpp)
