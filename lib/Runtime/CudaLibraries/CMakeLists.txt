add_library(NNCudaLibraries STATIC)
nn_install_library(NNCudaLibraries)
if(NOT NN_HAS_CUDA_LIBRARIES)
  target_sources(NNCudaLibraries PRIVATE WithoutHeaders.cpp)
  return()
endif()

target_sources(NNCudaLibraries PRIVATE
  Advice.cpp
  Calls.cpp
  Convolution.cpp
  Descriptor.cpp
  KnownDevices.cpp
  Matmul.cpp
  NanTrial.cpp
  SpatialTransformer.cpp
  Tables.cpp
  Tuning.cpp
)
target_include_directories(NNCudaLibraries SYSTEM PUBLIC
  "$<BUILD_INTERFACE:${NN_CUDNN_INCLUDE_DIR};${NN_CUBLAS_INCLUDE_DIR}>")
target_link_libraries(NNCudaLibraries PUBLIC NNCudaRuntime PRIVATE ${CMAKE_DL_LIBS})
