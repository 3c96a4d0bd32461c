add_subdirectory(CudaLibrary)
add_subdirectory(Kernel)
add_subdirectory(NN)
