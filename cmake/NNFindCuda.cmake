# Looks for the CUDA toolkit's headers. The driver and NVIDIA's libraries are
# loaded at run time, so nothing links against the toolkit.
#
# Sets NN_HAS_CUDA (also in nn/Config.h), NN_CUDA_ROOT and NN_CUDA_INCLUDE_DIR, and
# NN_HAS_CUDA_LIBRARIES if the headers of cuDNN and cuBLAS are there too.

set(NN_ENABLE_CUDA AUTO CACHE STRING "Build the CUDA runtime: ON, OFF or AUTO")
set_property(CACHE NN_ENABLE_CUDA PROPERTY STRINGS ON OFF AUTO)

set(NN_HAS_CUDA OFF)
if(NN_ENABLE_CUDA)
  find_path(NN_CUDA_ROOT include/cuda.h
    HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_HOME ENV CUDA_PATH
    PATHS /usr/local/cuda /opt/cuda /usr
    DOC "The CUDA toolkit's directory")
  if(NN_CUDA_ROOT)
    set(NN_HAS_CUDA ON)
    set(NN_CUDA_INCLUDE_DIR ${NN_CUDA_ROOT}/include)
  elseif(NOT NN_ENABLE_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "NN_ENABLE_CUDA is on, but cuda.h was not found. Set NN_CUDA_ROOT.")
  endif()
endif()

set(NN_HAS_CUDA_LIBRARIES OFF)
if(NN_HAS_CUDA)
  find_path(NN_CUBLAS_INCLUDE_DIR cublas_v2.h HINTS ${NN_CUDA_INCLUDE_DIR})
  find_path(NN_CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${NN_CUDA_INCLUDE_DIR})
  if(NN_CUDNN_INCLUDE_DIR)
    file(STRINGS ${NN_CUDNN_INCLUDE_DIR}/cudnn_graph.h plans_without_device
      REGEX CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP)
  endif()
  if(NN_CUBLAS_INCLUDE_DIR AND plans_without_device)
    set(NN_HAS_CUDA_LIBRARIES ON)
  else()
    message(STATUS "No headers of cuBLAS and a recent cuDNN 9: all kernels will be generated")
  endif()
endif()

if(NN_HAS_CUDA)
  message(STATUS "CUDA toolkit: ${NN_CUDA_ROOT}")
else()
  message(STATUS "No CUDA toolkit: programs will run on the CPU only")
endif()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/include/nn/Config.h CONTENT [[
#ifndef NN_CONFIG_H
#define NN_CONFIG_H

#define NN_VERSION "@PROJECT_VERSION@"

/// Whether this build has the CUDA runtime and the simulated device.
#cmakedefine01 NN_HAS_CUDA
/// Whether it can also call cuDNN and cuBLAS.
#cmakedefine01 NN_HAS_CUDA_LIBRARIES

#endif // NN_CONFIG_H
]])
