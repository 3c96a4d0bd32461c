# What nn-compile links into each library, to implement the library's header.
block()
  set(name nnlib)
  set(NAME NNLIB)
  set(functions "")
  configure_file(Interface.h.in nnlib.h @ONLY)
endblock()

add_library(NNLibraryRuntime STATIC
  Call.cpp
  CallServer.cpp
  Context.cpp
  CpuBackend.cpp
  Processor.cpp
  Tensors.cpp
)
target_include_directories(NNLibraryRuntime PRIVATE ..)
target_include_directories(NNLibraryRuntime SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(NNLibraryRuntime PRIVATE NNRuntime)
# A library takes only the backend that it uses, so each needs an object of its own.
set_target_properties(NNLibraryRuntime PROPERTIES UNITY_BUILD OFF)
nn_install_library(NNLibraryRuntime)

if(NN_HAS_CUDA)
  target_sources(NNLibraryRuntime PRIVATE CudaBackend.cpp CudaSimBackend.cpp)
  target_link_libraries(NNLibraryRuntime PRIVATE NNCudaRuntime)
endif()
