add_subdirectory(NN)
