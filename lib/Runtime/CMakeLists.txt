# Compiled programs link this, so it must not depend on LLVM.
add_library(NNRuntime STATIC
  AvailableMemory.cpp
  BFloat16.cpp
  Buffer.cpp
  CacheDirectory.cpp
  CallMemory.cpp
  Context.cpp
  Installed.cpp
  MemoryClaim.cpp
  Printing.cpp
  Processors.cpp
  SystemFiles.cpp
  ThreadPool.cpp
)
target_link_libraries(NNRuntime PUBLIC -pthread)
nn_install_library(NNRuntime)

add_subdirectory(CudaLibraries)

if(NN_HAS_CUDA)
  add_subdirectory(Cuda)
  add_subdirectory(CudaSim)
endif()
add_subdirectory(Library)
