add_library(NNCudaRuntime STATIC
  Calls.cpp
  Context.cpp
  DeferredChecks.cpp
  Dependencies.cpp
  Device.cpp
  Driver.cpp
  Graphs.cpp
  Work.cpp
)
target_include_directories(NNCudaRuntime PRIVATE ..)
target_include_directories(NNCudaRuntime SYSTEM PUBLIC $<BUILD_INTERFACE:${NN_CUDA_INCLUDE_DIR}>)
target_link_libraries(NNCudaRuntime PUBLIC NNRuntime PRIVATE ${CMAKE_DL_LIBS})
nn_install_library(NNCudaRuntime)
