nn_add_library(NNLibraryWriter
  Archive.cpp
  Interface.cpp
  Library.cpp
  Linker.cpp
  Package.cpp

  LINK
  NNExecution
)

# A library takes from these only what its target needs.
set(archives NNLibraryRuntime NNRuntime)
if(NN_HAS_CUDA)
  list(APPEND archives NNCudaLibraries NNCudaRuntime NNCudaSim)
endif()
add_custom_target(nn-runtime-archives)
add_dependencies(nn-runtime-archives ${archives})

file(RELATIVE_PATH archives_from_tools ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
cmake_path(SET archive_dir NORMALIZE ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${archives_from_tools})
set_target_properties(${archives} PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${archive_dir})
include(NNCrossRuntime)

set(is_sanitized false)
if(CMAKE_CXX_FLAGS MATCHES -fsanitize=)
  set(is_sanitized true)
endif()
file(READ ${PROJECT_SOURCE_DIR}/lib/Runtime/Library/Interface.h.in header_template)
configure_file(LibraryConfig.h.in LibraryConfig.h)
target_include_directories(NNLibraryWriter SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
