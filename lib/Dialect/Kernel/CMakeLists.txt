nn_add_library(NNKernelOps KernelOps.cpp)
